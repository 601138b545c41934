package server

import (
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
)

func TestBackfillRefusesYearsWhoseHolidaysAreNotKnown(t *testing.T) {
	s, node := afterTenDays(t)
	text := "scheduler: {timezone: UTC}\ncalendars: {closed: {holidays: DE}}\njobs: [{name: daily, command: x, cron: 0 3 * * *, exclude: closed}]"
	cfg, err := config.Parse(&config.Source{Path: "jobs.yaml", Abs: "/jobs.yaml", ReadAt: march(11), Files: []config.File{{Name: "jobs.yaml", Content: []byte(text)}}})
	must(t, err)
	node.Load(cfg)
	must(t, node.RunUntil(t.Context(), march(11)))

	newYear := time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	request := client.BackfillRequest{Job: "daily", From: newYear, Until: newYear.AddDate(0, 0, 3), Again: true}
	if plan, err := s.planBackfill(t.Context(), &request); err != nil || len(plan.Times) != 2 {
		t.Errorf("want 2 and 3 January 2020, got %+v, %v", plan, err)
	}
	request.From = newYear.AddDate(0, 0, -1)
	if plan, err := s.planBackfill(t.Context(), &request); err == nil || !strings.Contains(err.Error(), "the holidays of DE are not known before 2020") {
		t.Errorf("want a refusal of 2019, got %+v, %v", plan, err)
	}
}
