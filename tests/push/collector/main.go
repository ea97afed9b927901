// The OpenTelemetry Collector's own OTLP receiver, without the rest of the Collector, which takes many minutes to compile.
// Its arguments are the receiver's HTTP settings, as endpoint=ADDRESS. It prints each request as a line of OTLP JSON.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
)

func main() {
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	http := map[string]any{}
	for _, argument := range os.Args[1:] {
		key, value, _ := strings.Cut(argument, "=")
		http["protocols::http::"+key] = value
	}
	check(confmap.NewFromStringMap(http).Unmarshal(config))
	printer, err := consumer.NewTraces(func(_ context.Context, traces ptrace.Traces) error {
		line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
		fmt.Printf("%s\n", line)
		return err
	})
	check(err)
	settings := receiver.Settings{
		ID:                component.NewID(factory.Type()),
		TelemetrySettings: componenttest.NewNopTelemetrySettings(),
	}
	server, err := factory.CreateTraces(context.Background(), settings, config, printer)
	check(err)
	check(server.Start(context.Background(), componenttest.NewNopHost()))
	select {}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
