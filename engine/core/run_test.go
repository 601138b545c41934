package core

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// setNonZero gives a field some value.
func setNonZero(t *testing.T, field reflect.Value) {
	switch kind := field.Kind(); {
	case field.Type() == reflect.TypeFor[time.Time]():
		field.Set(reflect.ValueOf(model.FromMillis(1)))
	case field.CanInt():
		field.SetInt(1)
	case field.CanUint():
		field.SetUint(1)
	case kind == reflect.Struct:
		for _, inner := range field.Fields() {
			setNonZero(t, inner)
		}
	case kind == reflect.Bool:
		field.SetBool(true)
	case kind == reflect.String:
		field.SetString("x")
	case kind == reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
	case kind == reflect.Slice:
		field.Set(reflect.MakeSlice(field.Type(), 1, 1))
	case kind == reflect.Map:
		field.Set(reflect.MakeMap(field.Type()))
		field.SetMapIndex(reflect.Zero(field.Type().Key()), reflect.Zero(field.Type().Elem()))
	default:
		t.Fatalf("teach this test to set a %s", field.Type())
	}
}

// A new field of model.Detail fails this test until it is listed in hasMoreThanLimitsAndVersion.
func TestEachFieldOfARunIsStoredUnlessListedHere(t *testing.T) {
	onlyForStarting := []string{"Priority", "PreviousAt", "NextAt", "RequestedAt", "Forced", "VetoesPassed"}
	onlyUntilOutcome := []string{
		"Data", "VetoCount", "Assignment", "Epoch", "Phase", "AwaitsConfirmation", "Recoveries", "Recovering",
		"MaybeClaimed", "MaybeEnded", "Restored", "CancelReason",
	}
	for field := range reflect.TypeFor[model.Detail]().Fields() {
		var detail model.Detail
		setNonZero(t, reflect.ValueOf(&detail).Elem().FieldByIndex(field.Index))
		whileRunning := !slices.Contains(onlyForStarting, field.Name)
		withOutcome := whileRunning && !slices.Contains(onlyUntilOutcome, field.Name)
		for _, c := range []struct {
			when             string
			status           model.Status
			mayRetry, stored bool
		}{
			{"before a possible retry", model.Running, true, true},
			{"during the only attempt", model.Running, false, whileRunning},
			{"with a success", model.Succeeded, true, withOutcome},
			{"with a failure", model.Failed, true, withOutcome || field.Name == "PreviousAt" || field.Name == "NextAt"},
		} {
			got := new(runTable).detailToStore(&detail, c.status, c.mayRetry)
			if c.stored && !reflect.DeepEqual(got, &detail) || !c.stored && got != nil {
				t.Errorf("%s, %s: got %+v, want it stored: %t", field.Name, c.when, got, c.stored)
			}
		}
	}
}

func TestAnUnlistedTransitionPanics(t *testing.T) {
	r := &run{state: runAwaitingRetry, job: &job{}}
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, `from "awaiting retry" to "returned"`) {
			t.Errorf("the panic is %s", got)
		}
	}()
	r.setState(runReturned)
}

func TestStatesThatOutlastAStepAreReadBackFromTheStore(t *testing.T) {
	for _, state := range []runState{runCheckingVetoes, runOffered, runRunning, runAwaitingRetry} {
		r := &run{job: &job{}}
		if state.assigned() {
			r.record.Session = 1
		} else {
			r.state = runReturned
		}
		r.setState(state)
		if got := storedState(r); got != state {
			t.Errorf("%q is read back as %q", state, got)
		}
	}
}
