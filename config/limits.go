package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Limit restricts the runs of the jobs that name it, across all nodes. At least one field is set.
type Limit struct {
	// Max is the most runs in progress at once, or 0 for any number.
	Max  int
	Rate Rate
}

// String returns the limit as it is written in a jobs file, or "" for the zero value.
func (l Limit) String() string {
	switch {
	case l == Limit{}:
		return ""
	case l.Rate.Count == 0:
		return strconv.Itoa(l.Max)
	case l.Max == 0:
		return fmt.Sprintf("{rate: %s}", l.Rate)
	}
	return fmt.Sprintf("{max: %d, rate: %s}", l.Max, l.Rate)
}

// Rate allows Count starts in any period of length Per. The zero value allows any number.
type Rate struct {
	Count int
	Per   time.Duration
}

// rateUnits are the periods that can be written without a number. The first name of each is the canonical one.
var rateUnits = map[time.Duration][]string{
	time.Second:    {"s", "sec", "second"},
	time.Minute:    {"m", "min", "minute"},
	time.Hour:      {"h", "hr", "hour"},
	24 * time.Hour: {"d", "day"},
}

// String returns the rate as it is written in a jobs file, or "" for the zero value.
func (r Rate) String() string {
	if r.Count == 0 {
		return ""
	}
	period := schedule.FormatDuration(r.Per)
	if names := rateUnits[r.Per]; names != nil {
		period = names[0]
	}
	return strconv.Itoa(r.Count) + "/" + period
}

// rateSetting is a count and a period, such as 25/s or 100/15m.
type rateSetting struct{ parsedValue[Rate] }

func (r *rateSetting) parse(p *parser, e entry) bool {
	if !p.expectLiteral(e, e.Value) {
		return false
	}
	countText, period, _ := strings.Cut(e.Value.Text, "/")
	count, err := strconv.Atoi(strings.ReplaceAll(strings.TrimSpace(countText), "_", ""))
	per := parseRatePeriod(strings.TrimSpace(period))
	if err != nil || count < 1 || per < time.Millisecond {
		p.report(e.Value.Pos, "the rate "+quote(e.Value.Text)+" is not valid", "write a whole number of starts and a period, such as 25/s, 100/15m or 5/7d")
		return false
	}
	r.value = Rate{Count: count, Per: per}
	return true
}

// parseRatePeriod returns 0 if the text is not a period.
func parseRatePeriod(text string) time.Duration {
	for period, names := range rateUnits {
		if slices.Contains(names, text) {
			return period
		}
	}
	period, err := schedule.ParseDuration(text)
	if err != nil {
		return 0
	}
	return period
}

func (*rateSetting) schema(schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"string"}, Pattern: `^\s*[\d_]+\s*/\s*\S`}
}

type limitKeys struct {
	max  positiveIntSetting
	rate rateSetting
}

func (k *limitKeys) keys() []key {
	return []key{
		{"max", &k.max, "the maximum number of runs in progress, such as 1",
			"no maximum", "The maximum number of runs in progress at once, on all nodes together."},
		{"rate", &k.rate, "a rate, such as 25/s or 100/15m",
			"no maximum", "The maximum number of starts in any period of that length, such as `25/s`, `1000/h` or `100/15m`."},
	}
}

// limitsSetting is the top-level map of limits. A limit is a map of limitKeys, or only the value of one key.
type limitsSetting struct {
	namedTables[limitKeys, *limitKeys]
}

func (l *limitsSetting) parse(p *parser, e entry) bool {
	expanded := *e.Value
	expanded.Fields = slices.Clone(expanded.Fields)
	for i, f := range expanded.Fields {
		if !isScalar(f.Value) {
			continue
		}
		only := data.Field{Key: "max", Pos: f.Pos, Value: f.Value}
		if strings.Contains(f.Value.Text, "/") {
			only.Key = "rate"
		}
		expanded.Fields[i].Value = &data.Value{Kind: data.Map, Pos: f.Value.Pos, Fields: []data.Field{only}}
	}
	return l.namedTables.parse(p, entry{&data.Field{Key: e.Key, Pos: e.Pos, Value: &expanded}, e.hint})
}

func (l *limitsSetting) schema(ctx schemaContext) *data.EditorSchema {
	item := anyOf(new(positiveIntSetting).schema(ctx), new(rateSetting).schema(ctx), ctx.table(&limitKeys{}))
	return &data.EditorSchema{Type: []string{"object", "null"}, Additional: item}
}

func (p *parser) buildLimits() {
	p.cfg.Limits = map[string]Limit{}
	for _, item := range p.file.limits.items {
		k := item.keys
		switch {
		case strings.TrimSpace(item.name) != item.name || strings.ContainsFunc(item.name, unicode.IsControl):
			p.report(item.pos, fmt.Sprintf("the limit name %s has a control character, or a space at its start or end", quote(item.name)), "remove it")
		case !k.max.isSet() && !k.rate.isSet() && !item.invalid:
			p.report(item.pos, fmt.Sprintf("the limit %s has neither max nor rate", quote(item.name)), "give it 1 for a lock, or a map such as {max: 10, rate: 25/s}")
		}
		p.cfg.Limits[item.name] = Limit{Max: k.max.value, Rate: k.rate.value}
	}
}

// warnOfSingleSlotPools warns about each pool that looks like a lock, because in a cluster it is not one.
func (p *parser) warnOfSingleSlotPools() {
	if p.cfg.Store.Type != StorePostgres {
		return
	}
	for _, pool := range p.file.pools.items {
		if pool.keys.size.value == 1 && pool.name != ListenerPool {
			p.warn(pool.pos, fmt.Sprintf("the pool %s has one slot on each node, so in a cluster its jobs can run at the same time", quote(pool.name)),
				"for a lock across all nodes, declare limits: {NAME: 1}, and give the jobs limits: [NAME]")
		}
	}
}

// limitNamesSetting is a job's list of limits. Its value is sorted, and has no duplicates.
type limitNamesSetting struct{ listSetting }

func (n *limitNamesSetting) get() []string {
	return slices.Compact(slices.Sorted(slices.Values(n.listSetting.get())))
}

// checkLimitNames reports the names in a limits key that the config does not declare.
func (p *parser) checkLimitNames(from *origin) {
	if !from.isSet() || from.invalid {
		return
	}
	for _, item := range listOf(from.field.Value) {
		name := strings.TrimSpace(item.Text)
		if _, declared := p.cfg.Limits[name]; !declared {
			remedy := suggest(name, slices.Sorted(maps.Keys(p.cfg.Limits)), "declare it under the top-level key limits")
			p.report(item.Pos, "no limit named "+quote(name), remedy)
		}
	}
}
