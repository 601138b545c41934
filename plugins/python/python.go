// Package python embeds the Python SDK, so that "sidereal plugin new" can copy it into a new plugin.
package python

import "embed"

// SDK has the folder sidereal_plugin, which is the SDK's Python package.
//
//go:embed sidereal_plugin/*.py sidereal_plugin/*.pyi sidereal_plugin/py.typed
var SDK embed.FS
