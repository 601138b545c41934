package pruning

import (
	"container/heap"
	"context"
	"math"
)

// Each kind except Failure may keep 1/reserveDivisor of the size limit. Without that, a history that is
// full of records would lose every run's output as soon as the run ended.
const reserveDivisor = 20

func (p *Pruner) pruneBySize(ctx context.Context, maxSize int64) error {
	for _, kind := range []Kind{SuccessOutput, FailureOutput, Success, Failure} {
		reserve := maxSize / reserveDivisor
		if kind == Failure {
			reserve = 0
		}
		excess := func() int64 { return min(p.size()-maxSize, p.bytes[kind]-reserve) }
		for excess() > 0 {
			requests := estimateRequests(p.largestFirst(kind), kind, excess(), pageItems)
			if len(requests) == 0 {
				break
			}
			lists, err := p.listForSize(ctx, requests)
			if err != nil {
				return err
			}
			if err := p.deleteItems(ctx, p.selectItems(kind, requests, lists, excess)); err != nil {
				return err
			}
		}
	}
	return nil
}

// estimateRequests asks for roughly the items that must be deleted to free excess bytes, based on their average size.
// It modifies largest.
func estimateRequests(largest shareHeap, kind Kind, excess, maxItems int64) []Request {
	var requests []Request
	indexOf := map[string]int{}
	for n := int64(0); n < maxItems && excess > 0 && len(largest) > 0 && largest[0].Bytes > 0; n++ {
		top := &largest[0]
		if _, found := indexOf[top.History]; !found {
			indexOf[top.History] = len(requests)
			// The extra item covers a small error in the estimate.
			requests = append(requests, Request{History: top.History, Kind: kind, Before: math.MaxInt64, Limit: 1})
		}
		requests[indexOf[top.History]].Limit++
		average := top.Bytes / max(top.Count, 1)
		top.Count--
		top.Bytes -= average
		excess -= average
		heap.Fix(&largest, 0)
	}
	return requests
}

// selectItems repeatedly takes the oldest item of the job that has the most bytes of
// the kind. It stops when there is no excess, or when that item was not listed.
func (p *Pruner) selectItems(kind Kind, requests []Request, lists [][]Item, excess func() int64) []Item {
	listed := listsByHistory(requests, lists)
	for i, request := range requests {
		if len(lists[i]) == 0 {
			// A commit has removed the items since they were counted.
			p.subtract(request.History, kind, p.jobs[request.History].Tallies[kind])
		}
	}
	var items []Item
	largest := p.largestFirst(kind)
	for excess() > 0 && len(largest) > 0 {
		top := &largest[0]
		list := listed[top.History]
		if len(list) == 0 {
			break
		}
		items = append(items, list[0])
		listed[top.History] = list[1:]
		p.subtractItem(list[0])
		top.Bytes -= list[0].Bytes
		heap.Fix(&largest, 0)
	}
	return items
}

func listsByHistory(requests []Request, lists [][]Item) map[string][]Item {
	listed := make(map[string][]Item, len(requests))
	for i, request := range requests {
		listed[request.History] = lists[i]
	}
	return listed
}

func (p *Pruner) largestFirst(kind Kind) shareHeap {
	var jobs shareHeap
	for job, usage := range p.jobs {
		if tally := usage.Tallies[kind]; tally.Bytes > 0 {
			jobs = append(jobs, Share{job, tally})
		}
	}
	heap.Init(&jobs)
	return jobs
}

// shareHeap has the history with the most bytes first. Ties are ordered by key.
type shareHeap []Share

func (h *shareHeap) Len() int      { return len(*h) }
func (h *shareHeap) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *shareHeap) Push(x any)    { *h = append(*h, x.(Share)) }

func (h *shareHeap) Less(i, j int) bool {
	a, b := &(*h)[i], &(*h)[j]
	return a.Bytes > b.Bytes || a.Bytes == b.Bytes && a.History < b.History
}

func (h *shareHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
