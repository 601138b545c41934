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
			requests := p.estimateRequests(kind, excess())
			if len(requests) == 0 {
				break
			}
			lists, err := p.store.Oldest(ctx, requests)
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

// estimateRequests asks for roughly the items that selectItems will need, based on their average size.
func (p *Pruner) estimateRequests(kind Kind, excess int64) []Request {
	var requests []Request
	indexOf := map[string]int{}
	largest := p.largestFirst(kind)
	for n := 0; n < pageItems && excess > 0 && len(largest) > 0 && largest[0].Bytes > 0; n++ {
		top := &largest[0]
		if _, found := indexOf[top.job]; !found {
			indexOf[top.job] = len(requests)
			// The extra item covers a small error in the estimate.
			requests = append(requests, Request{Job: top.job, Kind: kind, Before: math.MaxInt64, Limit: 1})
		}
		requests[indexOf[top.job]].Limit++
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
	listed := make(map[string][]Item, len(requests))
	for i, request := range requests {
		listed[request.Job] = lists[i]
		if len(lists[i]) == 0 {
			// A commit has removed the items since they were counted.
			p.subtract(request.Job, kind, p.jobs[request.Job].Tallies[kind])
		}
	}
	var items []Item
	largest := p.largestFirst(kind)
	for excess() > 0 && len(largest) > 0 {
		top := &largest[0]
		list := listed[top.job]
		if len(list) == 0 {
			break
		}
		items = append(items, list[0])
		listed[top.job] = list[1:]
		p.subtractItem(list[0])
		top.Bytes -= list[0].Bytes
		heap.Fix(&largest, 0)
	}
	return items
}

func (p *Pruner) largestFirst(kind Kind) jobHeap {
	var jobs jobHeap
	for job, usage := range p.jobs {
		if tally := usage.Tallies[kind]; tally.Bytes > 0 {
			jobs = append(jobs, jobTally{job, tally})
		}
	}
	heap.Init(&jobs)
	return jobs
}

type jobTally struct {
	job string
	Tally
}

// jobHeap has the job with the most bytes first. Ties are ordered by job key.
type jobHeap []jobTally

func (h *jobHeap) Len() int      { return len(*h) }
func (h *jobHeap) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *jobHeap) Push(x any)    { *h = append(*h, x.(jobTally)) }

func (h *jobHeap) Less(i, j int) bool {
	a, b := &(*h)[i], &(*h)[j]
	return a.Bytes > b.Bytes || a.Bytes == b.Bytes && a.job < b.job
}

func (h *jobHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
