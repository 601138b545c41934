package tracing

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	wire "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// setenv leaves only the given OTEL_ variables set.
func setenv(t *testing.T, variables ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

func attempt() *model.Start {
	return &model.Start{Ticket: model.Ticket{Run: event.FirstRunID}, Job: config.NewJob("g/job"), Trigger: "daily", Attempt: 2}
}

func TestOnlyWhatCanBeSentIsTraced(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	endpoint := "EXPORTER_OTLP_ENDPOINT=" + server.URL
	for variables, refusal := range map[string]string{
		"SERVICE_NAME=app":                         "",
		endpoint + " SDK_DISABLED=TRUE":            "",
		endpoint + " TRACES_EXPORTER=none":         "",
		endpoint + " TRACES_EXPORTER=zipkin":       "otlp or none",
		endpoint + " EXPORTER_OTLP_PROTOCOL=grpc":  "http/protobuf",
		"EXPORTER_OTLP_TRACES_ENDPOINT=otel.test:": "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT is not",
	} {
		setenv(t, strings.Fields(variables)...)
		begin, shutdown, err := Setup(t.Context())
		if begin != nil || shutdown(t.Context()) != nil || (err == nil) != (refusal == "") || !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("%s: traced is %v, with %v", variables, begin != nil, err)
		}
	}
}

func TestASpanReachesTheCollector(t *testing.T) {
	received := make(chan *wire.ResourceSpans, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request collector.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &request); err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("%s: %v", r.URL, err)
		}
		received <- request.GetResourceSpans()[0]
	}))
	defer server.Close()
	setenv(t, "EXPORTER_OTLP_ENDPOINT="+server.URL, "SERVICE_NAME=billing")
	begin, shutdown, err := Setup(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	parent, end := begin(attempt())
	end(&model.Result{Status: model.Failed, Reason: event.ReasonTimeout, Error: "timed out after 5s"})
	if err := shutdown(t.Context()); err != nil || len(received) == 0 {
		t.Fatalf("nothing came: %v", err)
	}
	batch := <-received
	span, got := batch.GetScopeSpans()[0].GetSpans()[0], map[string]string{}
	for _, a := range append(span.GetAttributes(), batch.GetResource().GetAttributes()...) {
		got[a.GetKey()] = a.GetValue().GetStringValue()
		if a.GetValue().GetIntValue() != 0 {
			got[a.GetKey()] = fmt.Sprint(a.GetValue().GetIntValue())
		}
	}
	for key, want := range map[string]string{
		"service.name": "billing", "sidereal.job": "g/job", "sidereal.trigger": "daily", "sidereal.run": "1000000000000",
		"sidereal.attempt": "2", "sidereal.outcome": "failed", "sidereal.reason": "timeout",
	} {
		if got[key] != want {
			t.Errorf("%s is %q", key, got[key])
		}
	}
	if !strings.HasPrefix(parent, fmt.Sprintf("00-%x-%x-", span.GetTraceId(), span.GetSpanId())) ||
		span.GetName() != "g/job" || span.GetStatus().GetMessage() != "timed out after 5s" {
		t.Errorf("the parent is %s, and the span %v", parent, span)
	}
}

func TestAStalledCollectorHoldsUpNoRun(t *testing.T) {
	asked, over := make(chan struct{}, 100), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		asked <- struct{}{}
		<-over
	}))
	defer server.Close()
	defer close(over)
	setenv(t, "EXPORTER_OTLP_ENDPOINT="+server.URL, "EXPORTER_OTLP_TIMEOUT=3600000", "BSP_EXPORT_TIMEOUT=3600000")
	begin, shutdown, err := Setup(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for range 10_000 {
		_, end := begin(attempt())
		end(&model.Result{Status: model.Succeeded})
	}
	<-asked
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if shutdown(ctx) == nil {
		t.Error("the shutdown claims to have sent them")
	}
}
