// Package tracing sends a span for each attempt to an OpenTelemetry collector,
// if the standard OTEL_* variables enable that.
package tracing

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Func begins an attempt's span, and returns its W3C traceparent. Neither it nor end blocks.
type Func = func(*model.Start) (traceParent string, end func(*model.Result))

// Setup returns a nil Func unless tracing is enabled. shutdown sends the remaining
// spans until its context ends. It is never nil.
func Setup(ctx context.Context) (begin Func, shutdown func(context.Context) error, err error) {
	noop := func(context.Context) error { return nil }
	if on, err := enabled(); !on {
		return nil, noop, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "sidereal")),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, noop, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, noop, fmt.Errorf("set up tracing: %w", err)
	}
	// The batcher drops spans when its queue is full.
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return spans{provider.Tracer("github.com/sidereal-scheduler/sidereal")}.begin, provider.Shutdown, nil
}

// enabled reports whether the variables enable tracing. It returns an error for settings that are not supported.
func enabled() (bool, error) {
	exporter := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER"))
	endpointName, endpoint := setting("ENDPOINT")
	protocolName, protocol := setting("PROTOCOL")
	u, err := url.Parse(endpoint)
	switch {
	case strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || exporter == "none" || exporter+endpoint == "":
		return false, nil
	case cmp.Or(exporter, "otlp") != "otlp":
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %q; set it to otlp or none", exporter)
	case protocol != "" && protocol != "http/protobuf" && protocol != "http/json":
		return false, fmt.Errorf("%s is %q; set it to http/protobuf or http/json, and use the collector's HTTP port", protocolName, protocol)
	case endpoint != "" && (err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https")):
		return false, fmt.Errorf("%s is not an http or https URL; write one such as http://localhost:4318", endpointName)
	}
	return true, nil
}

// setting returns the exporter's variable for traces, or else the one for all signals.
func setting(suffix string) (name, value string) {
	name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix
	if os.Getenv(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, strings.TrimSpace(os.Getenv(name))
}

type spans struct{ tracer trace.Tracer }

func (s spans) begin(start *model.Start) (string, func(*model.Result)) {
	ctx, span := s.tracer.Start(context.Background(), start.Job.Key, trace.WithAttributes(
		attribute.String("sidereal.job", start.Job.Key),
		attribute.String("sidereal.trigger", start.Trigger),
		attribute.String("sidereal.run", start.Run.String()),
		attribute.Int("sidereal.attempt", start.Attempt),
		attribute.String("sidereal.scheduled_at", event.FormatTime(start.ScheduledAt)),
		attribute.String("sidereal.node", start.Node),
	))
	if start.Partition != "" {
		span.SetAttributes(attribute.String("sidereal.partition", start.Partition))
	}
	headers := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, headers)
	return headers.Get("traceparent"), func(result *model.Result) {
		span.SetAttributes(attribute.String("sidereal.outcome", string(result.RecordedStatus())))
		if result.Reason != "" {
			span.SetAttributes(attribute.String("sidereal.reason", string(result.Reason)))
		}
		if result.Status == model.Failed || result.Status == model.Interrupted {
			span.SetStatus(codes.Error, result.Error)
		}
		span.End()
	}
}
