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
	// otherRequests is how many requests are timed. Each of the other partitions gets two of them.
	otherRequests = 500
)

// blockedPartition measures how soon a request starts while another partition of its job has a long queue.
func blockedPartition(b *bench) ([]figure, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	job := fmt.Sprintf("  - {name: 0, plugin: noop, inputs: [tenant], partition_by: tenant, data: {block: %s}}\n", blockedTenant)
	if _, err := s.launch(job, 1+otherRequests); err != nil {
		return nil, err
	}
	api := s.engines[0].api
	// A normal shutdown would wait for the blocked run. If this call fails, s.close stops the engine.
	defer func() { _, _ = api.Stop(s.ctx, client.StopRequest{Now: true, Wait: true}) }()

	backlog := b.scaled(100_000)
	if _, err := s.timeRequest(blockedTenant); err != nil {
		return nil, err
	}
	if err := s.triggerAll(slices.Repeat([]client.TriggerRequest{tenantRequest(blockedTenant)}, backlog)); err != nil {
		return nil, err
	}
	s.profile("runs")
	delays := make([]float64, otherRequests)
	for i := range delays {
		delays[i], err = s.timeRequest(fmt.Sprint("tenant", i%(otherRequests/2)))
		if err != nil {
			return nil, err
		}
	}
	blocked, err := api.Partition(s.ctx, "0", blockedTenant)
	if err != nil {
		return nil, err
	}
	if started := s.runLog.Count(); blocked.Queued != int64(backlog) || started != 1+otherRequests {
		return nil, fmt.Errorf("%d requests are queued and %d runs started; expected %d and %d", blocked.Queued, started, backlog, 1+otherRequests)
	}
	return []figure{
		{measure: "request to start, p50", unit: "ms", value: percentile(delays, 50)},
		{measure: "request to start, worst", unit: "ms", value: slices.Max(delays), target: limit(50)},
	}, nil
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
