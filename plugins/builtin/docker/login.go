package docker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/api/types/registry"
)

// Docker Hub has one name in an image, and another in the config file.
const (
	hubRegistry = "docker.io"
	hubServer   = "https://index.docker.io/v1/"
)

// configFile is the part of Docker's config.json that docker login writes.
type configFile struct {
	Auths       map[string]registry.AuthConfig `json:"auths"`
	CredsStore  string                         `json:"credsStore"`
	CredHelpers map[string]string              `json:"credHelpers"`
}

func configPath() string {
	return filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(cmp.Or(os.Getenv("HOME"), "/"), ".docker")), "config.json")
}

// findLogin returns the encoded login for a registry, or "" if there is none. Its errors never quote the file.
func findLogin(ctx context.Context, server string) (string, error) {
	text, err := os.ReadFile(configPath())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	var config configFile
	if json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &config) != nil {
		return "", fmt.Errorf("%s is not a valid Docker config file; correct it, or run docker login again", configPath())
	}
	if server == hubRegistry {
		server = hubServer
	}
	var login registry.AuthConfig
	if helper := cmp.Or(config.CredHelpers[server], config.CredsStore); helper != "" {
		login, err = loginFromHelper(ctx, "docker-credential-"+helper, server)
	} else {
		login, err = config.storedLogin(server)
	}
	if err != nil || login == (registry.AuthConfig{}) {
		return "", err
	}
	login.ServerAddress = server
	return authconfig.Encode(login)
}

func (c *configFile) storedLogin(server string) (registry.AuthConfig, error) {
	login, found := c.Auths[server]
	for _, key := range slices.Sorted(maps.Keys(c.Auths)) {
		if !found && hostOf(key) == hostOf(server) {
			login = c.Auths[key]
			found = true
		}
	}
	if login.Auth == "" {
		return login, nil
	}
	decoded, err := base64.StdEncoding.DecodeString(login.Auth)
	user, password, ok := strings.Cut(string(decoded), ":")
	if err != nil || !ok {
		return login, fmt.Errorf("the login for %s in %s is not valid; run docker login again", server, configPath())
	}
	return registry.AuthConfig{Username: user, Password: password, IdentityToken: login.IdentityToken}, nil
}

// hostOf accepts a host name or a URL.
func hostOf(server string) string {
	server = strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://")
	host, _, _ := strings.Cut(server, "/")
	return host
}

// loginFromHelper runs a credential helper.
func loginFromHelper(ctx context.Context, program, server string) (registry.AuthConfig, error) {
	cmd := exec.CommandContext(ctx, program, "get")
	cmd.Stdin = strings.NewReader(server)
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	var answer struct{ Username, Secret string }
	switch {
	case err != nil && strings.Contains(string(output), "credentials not found"):
		return registry.AuthConfig{}, nil
	case err != nil:
		// Wrapping the error would make it count as the exit status of the job's command.
		return registry.AuthConfig{}, fmt.Errorf("the credential helper %s, which %s names, failed: %s", program, configPath(), err.Error())
	case json.Unmarshal(output, &answer) != nil:
		return registry.AuthConfig{}, fmt.Errorf("the credential helper %s gave an invalid answer", program)
	case answer.Username == "<token>":
		return registry.AuthConfig{IdentityToken: answer.Secret}, nil
	}
	return registry.AuthConfig{Username: answer.Username, Password: answer.Secret}, nil
}
