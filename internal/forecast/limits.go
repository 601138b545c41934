package forecast

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

type limitTotals struct {
	usage
	def config.Limit
	// starts are the starts in the latest period of the rate. peakRate has the most starts in any such period.
	starts   []time.Time
	peakRate config.Rate
}

func newLimitTotals(def config.Limit, from time.Time) *limitTotals {
	return &limitTotals{usage: usage{size: cmp.Or(def.Max, math.MaxInt), since: from}, def: def, peakRate: config.Rate{Per: def.Rate.Per}}
}

func (l *limitTotals) start(at time.Time) {
	l.change(at, +1)
	if l.def.Rate.Count == 0 {
		return
	}
	for len(l.starts) > 0 && at.Sub(l.starts[0]) >= l.def.Rate.Per {
		l.starts = l.starts[1:]
	}
	l.starts = append(l.starts, at)
	l.peakRate.Count = max(l.peakRate.Count, len(l.starts))
}

func (s *simulation) limitTable(style Style) *show.Table {
	table := show.NewTable(style.Coloured, "LIMIT", "MAX", "PEAK", "AVERAGE", "FULL FOR", "RATE", "PEAK RATE")
	for _, name := range slices.Sorted(maps.Keys(s.limits)) {
		limit := s.limits[name]
		full := ""
		if limit.def.Max > 0 {
			full = show.Duration(limit.full)
		}
		table.Add(show.Plain, name, unlessZero(int64(limit.def.Max)), strconv.Itoa(limit.peak), s.average(&limit.usage), full,
			limit.def.Rate.String(), limit.peakRate.String())
	}
	return table
}

// suggestLimits prints the values with which no run would wait for a limit. It finds them by simulating the plan again
// with limits that never block a run.
func (s *simulation) suggestLimits(ctx context.Context, w *bufio.Writer) error {
	cfg := *s.plan.Config
	cfg.Limits = map[string]config.Limit{}
	anyReached := false
	for name, limit := range s.limits {
		raised := config.Limit{Max: math.MaxInt}
		if rate := limit.def.Rate; rate.Count > 0 {
			raised.Rate = config.Rate{Count: math.MaxInt, Per: rate.Per}
			anyReached = anyReached || limit.peakRate == rate
		}
		cfg.Limits[name] = raised
		anyReached = anyReached || limit.full > 0
	}
	if !anyReached {
		return nil
	}
	demand, err := s.simulateWith(ctx, w, &cfg)
	if err != nil {
		return err
	}
	gap := "\n"
	for _, name := range slices.Sorted(maps.Keys(s.limits)) {
		def := s.limits[name].def
		needed := def
		needed.Rate.Count = max(def.Rate.Count, demand.limits[name].peakRate.Count)
		if def.Max > 0 && s.hasDurations {
			needed.Max = max(def.Max, demand.limits[name].peak)
		}
		if needed != def {
			fmt.Fprintf(w, "%sNo run would wait for the limit %s if it were %s.\n", gap, show.Text(name), needed)
			gap = ""
		}
	}
	return nil
}
