package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

const (
	// blockedTenant is the partition whose first run never ends.
	blockedTenant = "blocked"
	// otherRequests is how many requests are timed before the queue is filled, and again afterwards.
	otherRequests = 200
)

// blockedPartition measures how soon a request starts while another partition of its job has a long queue.
// The peer is the same measurement before the queue is filled.
func blockedPartition(b *bench) ([]figure, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	const expectedRuns = 1 + 2*otherRequests
	job := fmt.Sprintf("  - {name: 0, plugin: noop, inputs: [tenant], partition_by: tenant, data: {block: %s}}\n", blockedTenant)
	if _, err := s.launch(job, expectedRuns); err != nil {
		return nil, err
	}
	api := s.engines[0].api
	// A normal shutdown would wait for the blocked run. If this call fails, s.close stops the engine.
	defer func() { _, _ = api.Stop(s.ctx, client.StopRequest{Now: true, Wait: true}) }()

	backlog := b.scaled(100_000)
	if _, err := s.timeRequest(blockedTenant); err != nil {
		return nil, err
	}
	before, err := s.timeOtherRequests("before")
	if err != nil {
		return nil, err
	}
	if err := s.triggerAll(slices.Repeat([]client.TriggerRequest{tenantRequest(blockedTenant)}, backlog)); err != nil {
		return nil, err
	}
	s.profile("runs")
	delays, err := s.timeOtherRequests("after")
	if err != nil {
		return nil, err
	}
	blocked, err := api.Partition(s.ctx, "0", blockedTenant)
	if err != nil {
		return nil, err
	}
	if started := s.runLog.Count(); blocked.Queued != int64(backlog) || started != expectedRuns {
		return nil, fmt.Errorf("%d requests are queued and %d runs started; expected %d and %d", blocked.Queued, started, backlog, expectedRuns)
	}
	return []figure{
		{measure: "request to start, p50", unit: "ms", value: percentile(delays, 50), peer: peer{"empty queue", percentile(before, 50)}},
		{measure: "request to start, worst", unit: "ms", value: slices.Max(delays), peer: peer{"empty queue", slices.Max(before)}, target: limit(50)},
	}, nil
}

// timeOtherRequests times requests for new partitions whose names have the prefix. Each partition gets two requests.
func (s *testbed) timeOtherRequests(prefix string) (delays []float64, _ error) {
	for i := range otherRequests {
		delay, err := s.timeRequest(fmt.Sprint(prefix, i%(otherRequests/2)))
		if err != nil {
			return nil, err
		}
		delays = append(delays, delay)
	}
	return delays, nil
}

func tenantRequest(tenant string) client.TriggerRequest {
	return client.TriggerRequest{Job: "0", Inputs: client.Inputs{"tenant": tenant}}
}

// timeRequest requests a run for the tenant, and returns the milliseconds from the call to the start in the plugin.
func (s *testbed) timeRequest(tenant string) (float64, error) {
	began := time.Now()
	if _, err := s.engines[0].api.Trigger(s.ctx, tenantRequest(tenant)); err != nil {
		return 0, err
	}
	for s.runLog.Last().At < began.UnixMicro() {
		if time.Since(began) > progressTimeout {
			return 0, fmt.Errorf("the request for %s did not start within %s", tenant, progressTimeout)
		}
		if err := s.sleep(time.Millisecond); err != nil {
			return 0, err
		}
	}
	return milliseconds(time.UnixMicro(s.runLog.Last().At).Sub(began)), nil
}
