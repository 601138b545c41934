package storetest

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// filled returns a T with every exported field set, so that the suite covers new fields automatically.
func filled[T any]() T {
	var value T
	next := 0
	fill(reflect.ValueOf(&value).Elem(), &next)
	return value
}

func fill(v reflect.Value, next *int) {
	*next++
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[*model.OmittedInputs](): // It is never stored.
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(at(*next)))
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		clear(v.Bytes())
		v.SetBytes(fmt.Appendf(nil, `{"n":%d}`, *next))
	case v.Type() == reflect.TypeFor[model.JobRecord]() && !v.IsZero():
		v.SetZero() // The contents of its slices are immutable.
		fill(v, next)
	case v.Type() == reflect.TypeFor[*data.Value](): // The type is recursive.
		v.Set(reflect.ValueOf(&data.Value{Kind: data.List, Items: []*data.Value{{Kind: data.Quoted, Text: fmt.Sprint(*next)}}}))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), next)
	case v.CanFloat():
		v.SetFloat(float64(*next) / 3)
	case v.CanInt(): // Too large for a float to hold.
		v.SetInt(math.MaxInt64>>(64-v.Type().Bits()) - int64(*next))
	case v.CanUint():
		v.SetUint(math.MaxUint64>>(64-v.Type().Bits()) - uint64(*next))
	case v.Kind() == reflect.String:
		v.SetString(strings.Repeat("x", *next))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, next)
		}
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), next)
		}
	case v.Kind() == reflect.Slice:
		if v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		fill(v.Index(0), next)
	case v.Kind() == reflect.Map:
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		key := reflect.New(v.Type().Key()).Elem()
		value := reflect.New(v.Type().Elem()).Elem()
		fill(key, next)
		fill(value, next)
		v.SetMapIndex(key, value)
	default:
		panic("storetest cannot fill a " + v.Type().String())
	}
}

// overwrite changes every field in place, except those that the core treats as immutable.
func overwrite[T any](value *T) {
	next := 100
	fill(reflect.ValueOf(value).Elem(), &next)
}
