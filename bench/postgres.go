package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// skipped says what a scenario lacks.
type skipped struct{ error }

// postgres is a throwaway server, started when first needed. It commits with fsync, as by default.
type postgres struct {
	server *pgtest.Server
	test   standIn
}

func (p *postgres) newDatabase(ctx context.Context) (db pgtest.Database, err error) {
	p.test.ctx = ctx
	err = catch(func() {
		if p.server == nil {
			p.server = pgtest.Start(&p.test)
		}
		db = p.server.NewDatabase(&p.test)
		// No scenario pays for writing out what the one before it left.
		p.server.Superuser("postgres").Exec(&p.test, "CHECKPOINT")
	})
	return db, err
}

func (p *postgres) close() {
	for _, cleanup := range slices.Backward(p.test.cleanups) {
		if err := catch(cleanup); err != nil {
			log.Print(err)
		}
	}
}

// standIn is as much of a test as pgtest uses. What would end a test ends a catch.
type standIn struct {
	testing.TB
	ctx      context.Context
	cleanups []func()
}

type ended struct{ err error }

func (*standIn) Helper()                           {}
func (t *standIn) Context() context.Context        { return t.ctx }
func (t *standIn) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }
func (*standIn) Skip(args ...any)                  { panic(ended{skipped{errors.New(fmt.Sprint(args...))}}) }
func (*standIn) Fatal(args ...any)                 { panic(ended{errors.New(fmt.Sprint(args...))}) }
func (*standIn) Fatalf(format string, args ...any) { panic(ended{fmt.Errorf(format, args...)}) }

func catch(f func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case ended:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	f()
	return nil
}
