package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/sidereal-scheduler/sidereal/client"
)

// This requests a run, prints its output, and waits for it to end.
func Example() {
	ctx := context.Background()
	scheduler, err := client.Remote("http://127.0.0.1:7433", os.Getenv("SIDEREAL_TOKEN"))
	if err != nil {
		log.Fatal(err)
	}
	// The key makes the request safe to repeat.
	queued, err := scheduler.Trigger(ctx, client.TriggerRequest{Job: "export", Inputs: map[string]string{"customer": "42"}, Key: "export-42"})
	if err != nil {
		log.Fatal(err)
	}
	run, err := scheduler.Follow(ctx, queued.Run, 0, func(output client.Output) error {
		for _, line := range output.Lines {
			fmt.Println(line.Line)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.Status)
}
