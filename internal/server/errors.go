package server

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

const problemType = "application/problem+json"

// humaError gives client.Error the methods that huma needs to send it.
type humaError client.Error

func (e *humaError) Error() string             { return e.Detail }
func (e *humaError) GetStatus() int            { return e.Status }
func (e *humaError) ContentType(string) string { return problemType }

func toHumaError(err error) error { return (*humaError)(service.APIError(err)) }

func tooLarge() *client.Error {
	return service.Errorf(http.StatusRequestEntityTooLarge, "a request is limited to 1 MiB, and a batch of triggers to 16 MiB; send less at a time")
}

// validationError joins huma's findings into one message. It leaves out the request's values, which may be secrets.
func validationError(model *huma.ErrorModel) *client.Error {
	const maxListed = 10
	if model.Status == http.StatusRequestEntityTooLarge {
		return tooLarge()
	}
	var problems []string
	for _, e := range model.Errors[:min(len(model.Errors), maxListed)] {
		message := e.Message
		if strings.HasPrefix(message, "invalid date/time") {
			message = "expected a time such as 2027-03-01T09:00:00Z; in a URL, write the + of an offset as %2B"
		}
		problems = append(problems, strings.TrimPrefix(e.Location+": "+message, ": "))
	}
	if len(problems) == 0 {
		return service.Errorf(model.Status, "%s", model.Detail)
	}
	return service.Errorf(model.Status, "%s", strings.Join(problems, "; "))
}

// WriteError sends an error in the API's format.
func WriteError(w http.ResponseWriter, err *client.Error) {
	if err.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="sidereal"`)
	}
	w.Header().Set("Content-Type", problemType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(err.Status)
	_ = json.NewEncoder(w).Encode(err) // It fails only if the client has disconnected.
}
