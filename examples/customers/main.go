// Customers keeps one trigger for each customer in a CSV file, which stands for an application's database.
// The jobs.yaml beside it says how to run it.
package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/sidereal-scheduler/sidereal/client"
)

const (
	job = "report"
	// prefix starts the name of each trigger that this application owns.
	prefix = "customer/"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: customers FILE.csv")
	}
	// For a scheduler on another machine, use client.Remote with a token.
	changes, err := reconcile(context.Background(), client.Local(".sidereal"), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("schedules added or changed: %d, removed: %d\n", changes.Put, changes.Removed)
}

// reconcile makes the scheduler's triggers match the file. It is safe to call at any time, and again after an error,
// because posting an unchanged trigger changes nothing.
func reconcile(ctx context.Context, scheduler *client.Client, path string) (total client.TriggerBatchResult, err error) {
	wanted, err := readTriggers(path)
	if err != nil {
		return total, err
	}
	obsolete, err := findObsolete(ctx, scheduler, wanted)
	if err != nil {
		return total, err
	}
	var batches []client.TriggerBatch
	for put := range slices.Chunk(wanted, client.MaxBatchTriggers) {
		batches = append(batches, client.TriggerBatch{Put: put})
	}
	for remove := range slices.Chunk(obsolete, client.MaxBatchTriggers) {
		batches = append(batches, client.TriggerBatch{Remove: remove})
	}
	for _, batch := range batches {
		result, err := scheduler.EditTriggers(ctx, batch)
		if err != nil {
			return total, err
		}
		total.Put += result.Put
		total.Removed += result.Removed
	}
	return total, nil
}

// readTriggers returns a trigger for each customer.
func readTriggers(path string) ([]client.NewTrigger, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comment = '#'
	reader.FieldsPerRecord = 4
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	triggers := make([]client.NewTrigger, len(rows))
	for i, row := range rows {
		id := row[0]
		triggers[i] = client.NewTrigger{Job: job, TriggerSpec: client.TriggerSpec{
			Name: prefix + id, Cron: row[1], Timezone: row[2], Paused: row[3] == "suspended", Inputs: client.Inputs{"customer": id},
		}}
	}
	return triggers, nil
}

// findObsolete returns the application's triggers that are no longer wanted.
func findObsolete(ctx context.Context, scheduler *client.Client, wanted []client.NewTrigger) (obsolete []client.TriggerQuery, err error) {
	isWanted := map[string]bool{}
	for i := range wanted {
		isWanted[wanted[i].Name] = true
	}
	for trigger, err := range scheduler.AllTriggers(ctx, client.TriggersQuery{Job: job, Match: prefix + "*", Limit: 1000}) {
		if err != nil {
			return nil, err
		}
		if !isWanted[trigger.Trigger] {
			obsolete = append(obsolete, client.TriggerQuery{Job: job, Trigger: trigger.Trigger})
		}
	}
	return obsolete, nil
}
