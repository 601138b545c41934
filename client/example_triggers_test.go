package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"slices"

	"github.com/sidereal-scheduler/sidereal/client"
)

// This gives one customer a weekly report. Repeating the call changes nothing.
func ExampleClient_AddTrigger() {
	scheduler := client.Local(".sidereal")
	_, err := scheduler.AddTrigger(context.Background(), client.NewTrigger{
		Job: "report",
		TriggerSpec: client.TriggerSpec{
			Name: "customer-42", Cron: "0 9 * * mon", Timezone: "Europe/Berlin", Inputs: client.Inputs{"customer": "42"},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
}

// This gives each of 50,000 customers a nightly report. H spreads them over the hour.
func ExampleClient_EditTriggers() {
	scheduler := client.Local(".sidereal")
	var triggers []client.NewTrigger
	for customer := range 50_000 {
		spec := client.TriggerSpec{Name: fmt.Sprint("customer-", customer), Cron: "H 3 * * *", Inputs: client.Inputs{"customer": fmt.Sprint(customer)}}
		triggers = append(triggers, client.NewTrigger{Job: "report", TriggerSpec: spec})
	}
	for batch := range slices.Chunk(triggers, client.MaxBatchTriggers) {
		result, err := scheduler.EditTriggers(context.Background(), client.TriggerBatch{Put: batch})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Put, "triggers were added or changed")
	}
}

// This reads a trigger back, and moves it to another time.
func ExampleClient_Triggers() {
	ctx := context.Background()
	scheduler := client.Local(".sidereal")
	page, err := scheduler.Triggers(ctx, client.TriggersQuery{Job: "report", Trigger: "customer-42"})
	if err != nil {
		log.Fatal(err)
	}
	for _, trigger := range page.Triggers {
		if spec := trigger.Spec; spec != nil {
			spec.Cron = "0 10 * * mon"
			if _, err := scheduler.AddTrigger(ctx, *spec); err != nil {
				log.Fatal(err)
			}
		}
	}
}

func ExampleClient_AllTriggers() {
	scheduler := client.Local(".sidereal")
	for trigger, err := range scheduler.AllTriggers(context.Background(), client.TriggersQuery{Job: "report", Match: "trial/*", Limit: 1000}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(trigger.Trigger, trigger.NextAt)
	}
}

func ExampleClient_RemoveMatchingTriggers() {
	scheduler := client.Local(".sidereal")
	result, err := scheduler.RemoveMatchingTriggers(context.Background(), "report", "trial/*")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Matched, "triggers were removed")
}

// This adds a job and its trigger in one commit. The config's api.plugins must list the plugin.
func ExampleClient_AddJob() {
	scheduler := client.Local(".sidereal")
	job := client.JobSpec{Name: "export", Plugin: "http", Data: json.RawMessage(`{"url": "https://example.com/export"}`), Timeout: "1h"}
	if _, err := scheduler.AddJob(context.Background(), job, client.TriggerSpec{Name: "nightly", Cron: "0 3 * * *"}); err != nil {
		log.Fatal(err)
	}
}

// This asks what has become of the request that was made with a key.
func ExampleClient_Why() {
	scheduler := client.Local(".sidereal")
	why, err := scheduler.Why(context.Background(), client.WhyQuery{Job: "remind", Key: "order-42"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(why.Cause, why.Summary)
}
