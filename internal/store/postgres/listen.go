package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// listenCheck is the silence after which a listener's connection is tested.
const listenCheck = 10 * time.Second

// channel is where the scheduler's hints go. Its own name may be too long for one.
func (d *database) channel() string {
	sum := sha256.Sum256([]byte(d.scheduler))
	return fmt.Sprintf("sidereal_%x", sum[:12])
}

// Listen passes on hints until ctx ends, on a connection of its own. Through a pooler there are none.
func (s *Store) Listen(ctx context.Context, hear func(store.Hint)) {
	for {
		var retry <-chan time.Time
		// The node's own calls report what is wrong with the database.
		if err := s.listen(ctx, hear); err != nil {
			retry = time.After(lastRetry)
		}
		select {
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

// listen returns nil if there is no point in listening.
func (s *Store) listen(ctx context.Context, hear func(store.Hint)) error {
	config := s.pool.Config().ConnConfig
	if err := s.primary.preferLast(ctx, config); err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.PgConn().Conn().Close()
	setup, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	// A pooler makes up a process id. It would hand the listening session to its other clients.
	var pid uint32
	if err := conn.QueryRow(setup, `SELECT pg_backend_pid()`).Scan(&pid); err != nil || pid != conn.PgConn().PID() {
		return err
	}
	for _, err = conn.Exec(setup, `LISTEN `+s.channel()); err == nil; {
		err = s.await(ctx, conn, hear)
	}
	return err
}

func (s *Store) await(ctx context.Context, conn *pgx.Conn, hear func(store.Hint)) error {
	wait, cancel := context.WithTimeout(ctx, listenCheck)
	defer cancel()
	notice, err := conn.WaitForNotification(wait)
	if err != nil {
		check, cancel := context.WithTimeout(ctx, s.timeout)
		defer cancel()
		return conn.Ping(check)
	}
	session, _ := strconv.ParseInt(notice.Payload, 10, 64) // The other payloads name no session.
	hear(store.Hint{Session: model.Session(session), Leader: notice.Payload == "leader", All: notice.Payload == "all"})
	return nil
}
