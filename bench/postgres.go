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

// skipped is the error of a scenario that cannot run on this machine.
type skipped struct{ error }

// postgres is a temporary server that is started on first use. It keeps the default of fsync on.
type postgres struct {
	server *pgtest.Server
	test   fakeTB
	// delayed makes newDatabase return the address of proxy, which is also started on first use.
	delayed bool
	proxy   *delayProxy
}

func (p *postgres) newDatabase(ctx context.Context) (db pgtest.Database, err error) {
	p.test.ctx = ctx
	err = recoverAbort(func() {
		if p.server == nil {
			p.server = pgtest.StartDurable(&p.test)
		}
		db = p.server.NewDatabase(&p.test)
		// Flush the previous scenario's writes, so that they do not slow down this one.
		p.server.Superuser("postgres").Exec(&p.test, "CHECKPOINT")
	})
	if err != nil || !p.delayed {
		return db, err
	}
	if p.proxy == nil {
		p.proxy, err = startDelayProxy(p.server.Address(), distantRoundTrip)
		if err != nil {
			return db, err
		}
	}
	db.Address = p.proxy.address()
	return db, nil
}

func (p *postgres) close() {
	if p.proxy != nil {
		if err := p.proxy.close(); err != nil {
			log.Print(err)
		}
	}
	for _, cleanup := range slices.Backward(p.test.cleanups) {
		if err := recoverAbort(cleanup); err != nil {
			log.Print(err)
		}
	}
}

// fakeTB implements the part of testing.TB that pgtest uses. Skip and Fatal panic, and recoverAbort turns
// that into an error.
type fakeTB struct {
	testing.TB
	ctx      context.Context
	cleanups []func()
}

type abort struct{ err error }

func (*fakeTB) Helper()                           {}
func (t *fakeTB) Context() context.Context        { return t.ctx }
func (t *fakeTB) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }
func (*fakeTB) Skip(args ...any)                  { panic(abort{skipped{errors.New(fmt.Sprint(args...))}}) }
func (*fakeTB) Fatal(args ...any)                 { panic(abort{errors.New(fmt.Sprint(args...))}) }
func (*fakeTB) Fatalf(format string, args ...any) { panic(abort{fmt.Errorf(format, args...)}) }

func recoverAbort(f func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	f()
	return nil
}
