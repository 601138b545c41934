package postgres

import (
	"context"
	"encoding/base64"

	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// PublishConfig makes a file the active revision, if the mode allows it.
func (s *Store) PublishConfig(ctx context.Context, file store.ConfigFile, mode store.PublishMode) (number int64, err error) {
	t := s.begin(beginWrite)
	t.extendTimeouts(base64.StdEncoding.EncodedLen(len(file.Source)))
	t.scopedQuery(`SELECT sidereal.propose($1, $2, $3, decode($4, 'base64'), $5, $6)`, s.channel(), encodeText(file.Digest),
		base64.StdEncoding.EncodeToString(file.Source), mode == store.AtStart, mode == store.Forced).into(&number)
	err = t.commit(ctx)
	return number, err
}

// Revision returns the active revision, or the zero value.
func (s *Store) Revision(ctx context.Context) (r store.Revision, err error) {
	var size int
	t := s.begin(beginRead)
	t.scopedQuery(`SELECT octet_length(source) FROM sidereal.revisions WHERE scheduler = $1`).into(&size)
	if err := t.commit(ctx); err != nil {
		return r, err
	}
	t = s.begin(beginRead)
	t.extendTimeouts(2 * size) // The server sends bytes in hexadecimal.
	t.scopedQuery(`SELECT number, digest, source FROM sidereal.revisions WHERE scheduler = $1`).into(&r.Number, &r.Digest, &r.Source)
	err = t.commit(ctx)
	r.Digest = decodeText(r.Digest)
	return r, err
}
