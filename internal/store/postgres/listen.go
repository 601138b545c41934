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

// listenPingInterval is how long a listener's connection may be idle before it is tested.
const listenPingInterval = 10 * time.Second

// channel returns the scheduler's notification channel. It is a hash, because the scheduler's name may be too long.
func (d *database) channel() string {
	sum := sha256.Sum256([]byte(d.scheduler))
	return fmt.Sprintf("sidereal_%x", sum[:12])
}

// Listen delivers hints until ctx ends, using a dedicated connection. Through a pooler it delivers none.
func (s *Store) Listen(ctx context.Context, notify func(store.Hint)) {
	// The error is not reported, because the node's other calls fail in the same way.
	for s.listen(ctx, notify) != nil {
		select {
		case <-time.After(maxRetryDelay):
		case <-ctx.Done():
			return
		}
	}
	<-ctx.Done()
}

// listen delivers hints until the connection fails. It returns nil at once if the connection goes through a pooler.
func (s *Store) listen(ctx context.Context, notify func(store.Hint)) error {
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
	// A pooler would give the listening session to its other clients. It is detected by the process id
	// that it reports, which differs from the server's.
	var pid uint32
	err = conn.QueryRow(setup, `SELECT pg_backend_pid()`).Scan(&pid)
	if err != nil || pid != conn.PgConn().PID() {
		return err
	}
	_, err = conn.Exec(setup, `LISTEN `+s.channel())
	for err == nil {
		err = s.deliverNext(ctx, conn, notify)
	}
	return err
}

// deliverNext delivers the next hint. If none arrives for a while, it tests the connection.
func (s *Store) deliverNext(ctx context.Context, conn *pgx.Conn, notify func(store.Hint)) error {
	wait, cancel := context.WithTimeout(ctx, listenPingInterval)
	defer cancel()
	notice, err := conn.WaitForNotification(wait)
	if err != nil {
		check, cancel := context.WithTimeout(ctx, s.timeout)
		defer cancel()
		return conn.Ping(check)
	}
	session, _ := strconv.ParseInt(notice.Payload, 10, 64) // The other payloads name no session.
	notify(store.Hint{Session: model.Session(session), Leader: notice.Payload == "leader", All: notice.Payload == "all"})
	return nil
}
