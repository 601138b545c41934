package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/sidereal-scheduler/sidereal/client"
)

func (s *Server) register() *http.ServeMux {
	routes := http.NewServeMux()
	h := humago.New(routes, s.humaConfig())
	handle(h, "GET /status", "status", "The scheduler at a glance", s.status)
	handle(h, "GET /jobs", "list-jobs", "A page of jobs", s.jobs)
	handle(h, "GET /job", "get-job", "One job, with its data and state", s.job)
	handle(h, "GET /state", "get-state", "A job's state", s.state)
	handle(h, "GET /triggers", "list-triggers", "The triggers of a page of jobs", s.triggers)
	handle(h, "GET /timeline", "timeline", "The records and coming times of a page of jobs", s.timeline)
	handle(h, "GET /why", "why", "What became of a time, or what a job waits for", s.why)
	handle(h, "GET /runs", "list-runs", "A page of history, newest first", s.runs)
	handle(h, "GET /runs/{run}", "get-run", "One record of history", s.run)
	handle(h, "GET /runs/{run}/output", "get-output", "What a run has printed", s.output)
	handle(h, "GET /backfill", "backfill-progress", "How far a backfill has come", s.progress)
	handle(h, "GET /calendars", "list-calendars", "The calendars", s.calendars)
	handle(h, "GET /pools", "list-pools", "The thread pools", s.pools)
	handle(h, "GET /plugins", "list-plugins", "This node's plugins", s.plugins)
	handle(h, "GET /config", "get-config", "The config in force, and why the file is not", s.config)
	handle(h, "GET /openapi.json", "openapi", "This document", documentOf(h).get)
	handleStream[client.Output](h, "GET /runs/{run}/follow", "follow-output", "A run's output as it comes, until the run ends", s.follow)
	handleStream[client.Event](h, "GET /events", "events", "Events as they happen", s.events)

	handle(h, "POST /trigger", "trigger", "Run a job now, or later", s.trigger)
	handle(h, "POST /trigger/batch", "trigger-many", "Ask for many runs in one commit", s.triggerMany)
	handle(h, "POST /pause", "pause", "Pause jobs or triggers", s.pause)
	handle(h, "POST /resume", "resume", "Resume jobs or triggers", s.resume)
	handle(h, "POST /cancel", "cancel", "End runs, or withdraw requests", s.cancel)
	handle(h, "POST /backfill", "backfill", "Run a job's past times", s.backfill)
	handle(h, "POST /standby", "standby", "Enter or leave standby", s.standby)
	handle(h, "POST /reload", "reload", "Read the file again", s.reload)
	handle(h, "POST /jobs", "add-job", "Add a job", s.addJob)
	handle(h, "DELETE /job", "remove-job", "Remove a job that was added", s.removeJob)
	handle(h, "POST /triggers", "add-trigger", "Add a trigger to a job", s.addTrigger)
	handle(h, "DELETE /triggers", "remove-trigger", "Remove a trigger that was added", s.removeTrigger)
	handle(h, "DELETE /state", "reset-state", "Empty a job's state", s.resetState)
	// A shutdown takes as long as the config lets it.
	huma.Register(h, operation("POST /stop", "stop", "Shut this node down"), s.stop)
	return routes
}

func (s *Server) humaConfig() huma.Config {
	c := huma.DefaultConfig("Sidereal", "1")
	// Its own pages load scripts from elsewhere, and its hook adds a field to every reply.
	c.DocsPath, c.SchemasPath, c.OpenAPIPath, c.CreateHooks = "", "", "", nil
	c.RejectUnknownQueryParameters = true
	strict := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: decode}
	c.Formats = map[string]huma.Format{"application/json": strict, "json": strict}
	c.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	c.Security = []map[string][]string{{"token": {}}}
	c.Transformers = []huma.Transformer{func(_ huma.Context, _ string, reply any) (any, error) {
		if model, ok := reply.(*huma.ErrorModel); ok {
			reply = plainFailure(model)
		}
		return masked(reply, s.Mask), nil
	}}
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[client.Time](), reflect.TypeOf(client.Time{}.Time))
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[huma.ErrorModel](), reflect.TypeFor[client.Error]())
	return c
}

// decode refuses what the decoder would change in silence, such as two keys into one.
func decode(text []byte, into any) error {
	if !utf8.Valid(text) {
		return errors.New("it is not UTF-8 text")
	}
	return json.Unmarshal(text, into)
}

// body is a request or a reply that is all in its JSON body.
type body[T any] struct{ Body T }

// optional is a request whose body may be left out.
type optional[T any] struct{ Body *T }

func (o *optional[T]) get() (request T) {
	if o.Body != nil {
		request = *o.Body
	}
	return request
}

type nothing struct{}

func operation(route string, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	return huma.Operation{
		Method: method, Path: client.Prefix + path, OperationID: id, Summary: summary,
		DefaultStatus: http.StatusOK, MaxBodyBytes: maxRequest, BodyReadTimeout: patience,
	}
}

func handle[In, Out any](h huma.API, route string, id, summary string, answer func(context.Context, *In) (Out, error)) {
	huma.Register(h, operation(route, id, summary), func(ctx context.Context, in *In) (*body[Out], error) {
		ctx, cancel := context.WithTimeout(ctx, replyWithin)
		defer cancel()
		out, err := answer(ctx, in)
		if err != nil {
			return nil, failureOf(err)
		}
		return &body[Out]{out}, nil
	})
}

// handleStream serves server-sent events of Item. Until open returns, the request can still be refused.
func handleStream[Item, In any](h huma.API, route string, id, summary string, open func(context.Context, *In) (func(*stream), error)) {
	op := operation(route, id, summary)
	item := h.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Item](), true, "")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "Server-sent events, each with this as its data.",
		Content:     map[string]*huma.MediaType{eventStream: {Schema: item}},
	}}
	huma.Register(h, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		send, err := open(ctx, in)
		if err != nil {
			return nil, failureOf(err)
		}
		w := replyWriterOf(ctx)
		w.release()
		if !w.budget.streams.TryAcquire(1) {
			return nil, fail(http.StatusServiceUnavailable, "%d streams are open, which is the limit; close one, or try again later", maxStreams)
		}
		return &huma.StreamResponse{Body: func(huma.Context) {
			defer w.budget.streams.Release(1)
			send(newStream(ctx, w))
		}}, nil
	})
}

// document is the OpenAPI document. It holds no user's text, so it is kept from masking, which could only spoil it.
type document struct{ encode func() ([]byte, error) }

func documentOf(h huma.API) document {
	return document{sync.OnceValues(func() ([]byte, error) { return json.Marshal(h.OpenAPI()) })}
}

func (d document) get(context.Context, *nothing) (document, error) { return d, nil }

func (d document) MarshalJSON() ([]byte, error) { return d.encode() }

func (document) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Type: huma.TypeObject} }
