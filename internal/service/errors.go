package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

var refusalStatus = map[model.RefusalKind]int{
	model.NotFound:  http.StatusNotFound,
	model.Conflict:  http.StatusConflict,
	model.Forbidden: http.StatusForbidden,
	model.Invalid:   http.StatusUnprocessableEntity,
}

// Errorf returns an error with an HTTP status.
func Errorf(status int, format string, args ...any) *client.Error {
	return &client.Error{Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

// Invalidf returns the error for a request that is not valid.
func Invalidf(format string, args ...any) error {
	return Errorf(http.StatusUnprocessableEntity, format, args...)
}

// APIError returns a non-nil err as the API reports it. An error that the request did not cause gets the status 503.
func APIError(err error) *client.Error {
	if apiErr, ok := errors.AsType[*client.Error](err); ok {
		return apiErr
	}
	if refusal, ok := errors.AsType[*model.Refusal](err); ok {
		return Errorf(refusalStatus[refusal.Kind], "%s", refusal.Message)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return Errorf(http.StatusServiceUnavailable, "the scheduler did not answer in time")
	}
	return Errorf(http.StatusServiceUnavailable, "%s", err)
}

// ChangeError returns the API error for a failed change. A 503 also says whether the change may have been made.
func ChangeError(err error) *client.Error {
	apiErr := APIError(err)
	switch {
	case apiErr.Status != http.StatusServiceUnavailable:
		return apiErr
	case errors.Is(err, engine.ErrStoreDown):
		return Errorf(apiErr.Status, "%s; nothing was changed", apiErr.Detail)
	}
	return Errorf(apiErr.Status, "%s; %s", apiErr.Detail, client.MayHaveTakenEffect)
}

// IsNotFound reports whether err says that a job, trigger, run or request does not exist.
func IsNotFound(err error) bool {
	return err != nil && APIError(err).Status == http.StatusNotFound
}
