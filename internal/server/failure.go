package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const problemType = "application/problem+json"

// failure is an client.Error that huma can send.
type failure client.Error

func (f *failure) Error() string { return f.Detail }

func (f *failure) GetStatus() int { return f.Status }

func (f *failure) ContentType(string) string { return problemType }

func fail(status int, format string, args ...any) *failure {
	return &failure{Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *failure {
	return fail(http.StatusUnprocessableEntity, format, args...)
}

func tooLarge() *failure {
	return fail(http.StatusRequestEntityTooLarge, "a request may be 1 MiB at the most; send less at a time")
}

// failureOf gives any error its status.
func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if refusal, ok := errors.AsType[*model.Refusal](err); ok {
		statuses := map[model.RefusalKind]int{model.NotFound: http.StatusNotFound, model.Conflict: http.StatusConflict, model.Invalid: http.StatusUnprocessableEntity}
		return fail(statuses[refusal.Kind], "%s", refusal.Message)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fail(http.StatusServiceUnavailable, "the scheduler has not answered in time")
	}
	return fail(http.StatusServiceUnavailable, "%s", err)
}

// unconfirmed is failureOf for a change. Its 503 says whether the change may have been made.
func unconfirmed(err error) *failure {
	f := failureOf(err)
	switch {
	case f.Status != http.StatusServiceUnavailable:
		return f
	case errors.Is(err, engine.ErrStoreDown):
		return fail(f.Status, "%s; nothing was changed", f.Detail)
	}
	return fail(f.Status, "%s; %s", f.Detail, client.MayHaveTakenEffect)
}

// plainFailure puts what huma found wrong with a request into one sentence, which repeats none of its values.
func plainFailure(model *huma.ErrorModel) *failure {
	const named = 10
	if model.Status == http.StatusRequestEntityTooLarge {
		return tooLarge()
	}
	var faults []string
	for _, e := range model.Errors[:min(len(model.Errors), named)] {
		message := e.Message
		if strings.HasPrefix(message, "invalid date/time") {
			message = "expected a time such as 2027-03-01T09:00:00Z; in an address, write the + of an offset as %2B"
		}
		faults = append(faults, strings.TrimPrefix(e.Location+": "+message, ": "))
	}
	if len(faults) == 0 {
		return fail(model.Status, "%s", model.Detail)
	}
	return fail(model.Status, "%s", strings.Join(faults, "; "))
}

// refuse answers a request that does not reach huma.
func refuse(w http.ResponseWriter, f *failure) {
	if f.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="sidereal"`)
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(f.Status)
	_ = json.NewEncoder(w).Encode(f) // The client has gone.
}
