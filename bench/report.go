package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
)

// figure is one measured value, from one repeat.
type figure struct {
	scenario      scenario
	measure, unit string
	value         float64
	peer          peer
	target        target
}

// peer is the value that a figure is compared with, usually another program's. It has no name if it was not measured.
type peer struct {
	name  string
	value float64
}

type direction string

const (
	atLeast direction = ">="
	atMost  direction = "<="
)

// target bounds a figure, or its ratio to the peer's. The zero value is no target.
type target struct {
	direction direction
	bound     float64
	ofPeer    bool
}

// timesPeer bounds the ratio of a figure to its peer, and limit is an upper bound on the figure itself.
func timesPeer(d direction, ratio float64) target { return target{d, ratio, true} }
func limit(bound float64) target                  { return target{atMost, bound, false} }

// row summarizes a figure over all repeats. Value and PeerValue are medians.
type row struct {
	Scenario  string  `json:"scenario"`
	Store     store   `json:"store"`
	Measure   string  `json:"measure"`
	Value     float64 `json:"value"`
	Unit      string  `json:"unit"`
	Min       float64 `json:"min"`
	Max       float64 `json:"max"`
	Repeats   int     `json:"repeats"`
	Peer      string  `json:"peer,omitempty"`
	PeerValue float64 `json:"peer_value,omitempty"`
	Ratio     float64 `json:"ratio,omitempty"`
	Target    string  `json:"target,omitempty"`
	Verdict   string  `json:"verdict,omitempty"`
}

func summarize(figures []figure) (rows []row) {
	var keys []string
	repeats := map[string][]figure{}
	for _, f := range figures {
		key := f.scenario.String() + " " + f.measure
		if repeats[key] == nil {
			keys = append(keys, key)
		}
		repeats[key] = append(repeats[key], f)
	}
	for _, key := range keys {
		rows = append(rows, rowOf(repeats[key]))
	}
	return rows
}

func rowOf(repeats []figure) row {
	first := repeats[0]
	r := row{Scenario: first.scenario.name, Store: first.scenario.store, Measure: first.measure, Unit: first.unit, Repeats: len(repeats)}
	var values, peerValues []float64
	for _, f := range repeats {
		values = append(values, f.value)
		if f.peer.name != "" {
			r.Peer = f.peer.name
			peerValues = append(peerValues, f.peer.value)
		}
	}
	r.Value = percentile(values, 50)
	r.Min = slices.Min(values)
	r.Max = slices.Max(values)
	if r.Peer != "" {
		r.PeerValue = percentile(peerValues, 50)
	}
	if r.PeerValue > 0 {
		r.Ratio = r.Value / r.PeerValue
	}
	r.evaluate(first.target)
	return r
}

func (r *row) evaluate(t target) {
	if t.direction == "" {
		return
	}
	r.Target = fmt.Sprintf("%s %s", t.direction, rounded(t.bound))
	if t.ofPeer {
		r.Target += " x peer"
		t.bound *= r.PeerValue
		if r.Peer == "" {
			return
		}
	}
	r.Verdict = "MISSED"
	if t.direction == atLeast && r.Value >= t.bound || t.direction == atMost && r.Value <= t.bound {
		r.Verdict = "met"
	}
}

// percentile returns the p-th percentile. p must be below 100.
func percentile(values []float64, p int) float64 {
	return slices.Sorted(slices.Values(values))[len(values)*p/100]
}

func report(w io.Writer, rows []row, asJSON bool) error {
	if asJSON {
		lines := json.NewEncoder(w)
		lines.SetEscapeHTML(false)
		for _, r := range rows {
			if err := lines.Encode(r); err != nil {
				return err
			}
		}
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SCENARIO\tSTORE\tMEASURE\tVALUE\tSPREAD\tPEER\tRATIO\tTARGET\tVERDICT")
	for _, r := range rows {
		var spread, peer, ratio string
		if r.Repeats > 1 {
			spread = rounded(r.Min) + " to " + rounded(r.Max)
		}
		if r.Peer != "" {
			peer = r.Peer + ": " + rounded(r.PeerValue)
		}
		if r.Ratio != 0 {
			ratio = rounded(r.Ratio)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s %s\t%s\t%s\t%s\t%s\t%s\n",
			r.Scenario, r.Store, r.Measure, rounded(r.Value), r.Unit, spread, peer, ratio, r.Target, r.Verdict)
	}
	return table.Flush()
}

func rounded(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
