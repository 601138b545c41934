package service

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// These bound the for and reason of a pause or standby.
const (
	maxMaintenanceLength = 366 * 24 * time.Hour
	maxReasonBytes       = 500
)

// Pause pauses jobs or triggers.
func (s *Service) Pause(ctx context.Context, r client.Selection) (client.Result, error) {
	command := model.Command{Verb: model.DoPause, Job: r.Job, Partition: r.Partition, Trigger: r.Trigger}
	if err := setLengthAndReason(&command, r.For, r.Reason); err != nil {
		return client.Result{}, err
	}
	return s.pauseOrResume(ctx, command)
}

// Resume resumes jobs or triggers.
func (s *Service) Resume(ctx context.Context, r client.Selection) (client.Result, error) {
	command := model.Command{Verb: model.DoResume, Job: r.Job, Partition: r.Partition, Trigger: r.Trigger}
	if err := setLengthAndReason(&command, r.For, r.Reason); err != nil {
		return client.Result{}, err
	}
	return s.pauseOrResume(ctx, command)
}

// Standby enters or leaves standby.
func (s *Service) Standby(ctx context.Context, r client.StandbyRequest) (client.Result, error) {
	command := model.Command{Verb: model.DoStandby, Note: "an operator has put the scheduler on standby; `sidereal standby --off` ends that"}
	if r.Off {
		command = model.Command{Verb: model.DoStart, Note: "an operator has ended the standby"}
	}
	if err := setLengthAndReason(&command, r.For, r.Reason); err != nil {
		return client.Result{}, err
	}
	return s.change(ctx, command)
}

// setLengthAndReason validates a request's for and reason, and puts them in the command.
func setLengthAndReason(command *model.Command, length, reason string) (err error) {
	command.Reason = strings.TrimSpace(reason)
	switch {
	case len(command.Reason) > maxReasonBytes:
		return Invalidf("the reason is longer than the limit of %d bytes; shorten it", maxReasonBytes)
	case strings.ContainsFunc(command.Reason, unicode.IsControl):
		return Invalidf("the reason contains a line break or another control character; write it as one line of text")
	case length == "":
		return nil
	case command.Verb != model.DoPause && command.Verb != model.DoStandby:
		return Invalidf(`"for" sets the length of a pause or standby, and cannot be used to end one; leave it out`)
	}
	command.For, err = schedule.ParseDuration(length)
	switch {
	case err != nil:
		return Invalidf(`"for" is not valid: %s`, err)
	case command.For <= 0 || command.For > maxMaintenanceLength:
		return Invalidf(`"for" is %s; it must be more than 0 and at most %s, or left out for no end`, length, schedule.FormatDuration(maxMaintenanceLength))
	}
	return nil
}
