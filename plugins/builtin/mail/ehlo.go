package mail

import (
	"net/netip"
	"regexp"
	"strings"
)

// qualifiedName matches a host name of two labels or more. The last starts with a letter, unlike an IP address.
var qualifiedName = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z]([a-z0-9-]*[a-z0-9])?$`)

// ehloName returns the name to greet a server with. RFC 5321 requires a fully
// qualified name, or else the client's address in brackets. Strict servers
// refuse anything else, such as a container's host name.
func ehloName(hostname string, local netip.Addr) string {
	hostname = strings.TrimSuffix(strings.ToLower(hostname), ".")
	isPlaceholder := strings.HasPrefix(hostname, "localhost.") || strings.HasSuffix(hostname, ".localdomain") || strings.HasSuffix(hostname, ".local")
	if qualifiedName.MatchString(hostname) && !isPlaceholder {
		return hostname
	}
	local = local.Unmap().WithZone("")
	if local.Is6() {
		return "[IPv6:" + local.String() + "]"
	}
	return "[" + local.String() + "]"
}
