package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Digest names a Source by its files' content alone. Their paths, and when and
// in which zone they were read, do not count.
func (s *Source) Digest() string {
	hash := sha256.New()
	for _, files := range [][]File{s.Files, s.ICS} {
		fmt.Fprintln(hash, len(files))
		for _, f := range files {
			fmt.Fprintln(hash, len(f.Content), f.Cause != "")
			hash.Write(f.Content)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Adopt parses another node's Source, as Parse does, for the node that runs c.
// What belongs to that node stays as in c: the folder that relative paths start
// at, scheduler.node, and the store's settings.
func (c *Config) Adopt(src *Source) (*Config, error) {
	here := *src
	here.Abs, here.Folder = c.Dir, true
	adopted, err := Parse(&here)
	if adopted == nil {
		return nil, err
	}
	adopted.Scheduler.Node, adopted.Store = c.Scheduler.Node, c.Store
	refs, _ := data.Refs(c.Store.URL) // c was parsed.
	for _, ref := range refs {
		if !slices.Contains(adopted.Secrets, ref) {
			adopted.Secrets = append(adopted.Secrets, ref)
		}
	}
	return adopted, err
}
