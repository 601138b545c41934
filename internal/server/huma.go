package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

func (s *Server) humaConfig() huma.Config {
	c := huma.DefaultConfig("Sidereal", "1")
	// huma's documentation pages load scripts from other sites, and its default hook adds a field to every reply.
	c.DocsPath, c.SchemasPath, c.OpenAPIPath = "", "", ""
	c.CreateHooks = nil
	c.RejectUnknownQueryParameters = true
	strict := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: decode}
	c.Formats = map[string]huma.Format{"application/json": strict, "json": strict}
	c.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	c.Security = []map[string][]string{{"token": {}}}
	c.Transformers = []huma.Transformer{func(ctx huma.Context, _ string, reply any) (any, error) {
		if model, ok := reply.(*huma.ErrorModel); ok {
			reply = validationError(model)
		}
		if !service.CallerFrom(ctx.Context()).MasksSpecs {
			return maskAdminReply(reply, s.Mask), nil
		}
		return maskReply(reply, s.Mask), nil
	}}
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[client.Time](), reflect.TypeOf(client.Time{}.Time))
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[huma.ErrorModel](), reflect.TypeFor[client.Error]())
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[config.RetrySpec](), reflect.TypeFor[client.RetrySpec]())
	registerInputTypes(c.Components.Schemas)
	return c
}

// decode rejects invalid UTF-8. encoding/json would replace it silently, which could turn two keys into one.
func decode(text []byte, into any) error {
	if !utf8.Valid(text) {
		return errors.New("it is not UTF-8 text")
	}
	return json.Unmarshal(text, into)
}

// body is how huma represents a request or a reply that consists of a JSON body.
type body[T any] struct{ Body T }

// optionalBody is a request whose body may be left out.
type optionalBody[T any] struct{ Body *T }

func (o *optionalBody[T]) value() (request T) {
	if o.Body != nil {
		request = *o.Body
	}
	return request
}

// handlerFunc handles a route. huma fills in the request from the tags of its type.
type handlerFunc[In, Out any] = func(context.Context, *In) (Out, error)

func noParams[Out any](f func(context.Context) (Out, error)) handlerFunc[struct{}, Out] {
	return func(ctx context.Context, _ *struct{}) (Out, error) { return f(ctx) }
}

func fromURL[In, Out any](f func(context.Context, In) (Out, error)) handlerFunc[In, Out] {
	return func(ctx context.Context, in *In) (Out, error) { return f(ctx, *in) }
}

func fromBody[In, Out any](f func(context.Context, In) (Out, error)) handlerFunc[body[In], Out] {
	return func(ctx context.Context, in *body[In]) (Out, error) { return f(ctx, in.Body) }
}

func operation(route, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	extensions := map[string]any{}
	if rule, declared := accessRules[route]; declared {
		extensions["x-access"] = rule
	}
	return huma.Operation{
		Extensions: extensions,
		Method:     method, Path: client.Prefix + path, OperationID: id, Summary: summary,
		DefaultStatus: http.StatusOK, MaxBodyBytes: bodyLimit(route), BodyReadTimeout: stallTimeout,
		SkipValidateBody: route == editTriggersRoute,
	}
}

func handle[In, Out any](h huma.API, route, id, summary string, handler handlerFunc[In, Out]) {
	huma.Register(h, operation(route, id, summary), func(ctx context.Context, in *In) (*body[Out], error) {
		ctx, cancel := context.WithTimeout(ctx, service.Timeout)
		defer cancel()
		out, err := handler(ctx, in)
		if err != nil {
			return nil, toHumaError(err)
		}
		return &body[Out]{out}, nil
	})
}

// handleStream serves server-sent events of type Item. open checks the request, and returns the function that sends them.
func handleStream[Item, In any](h huma.API, route, id, summary string, open handlerFunc[In, func(*stream)]) {
	op := operation(route, id, summary)
	item := h.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Item](), true, "")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "Server-sent events. The data of each has this schema.",
		Content:     map[string]*huma.MediaType{eventStream: {Schema: item}},
	}}
	huma.Register(h, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		send, err := open(ctx, in)
		if err != nil {
			return nil, toHumaError(err)
		}
		w := replyWriterFrom(ctx)
		w.release()
		if !w.budget.streams.TryAcquire(1) {
			return nil, toHumaError(fmt.Errorf("%d streams are open, which is the limit; close one, or try again later", maxStreams))
		}
		return &huma.StreamResponse{Body: func(huma.Context) {
			defer w.budget.streams.Release(1)
			send(newStream(ctx, w))
		}}, nil
	})
}
