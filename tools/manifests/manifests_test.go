// Package manifests checks the example manifests and the Helm chart against Kubernetes' own types.
// It is a module of its own, so that Sidereal does not depend on Kubernetes or Helm.
package manifests

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	monitoring "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func decode(text []byte) (objects []runtime.Object, err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(apps.AddToScheme(scheme), core.AddToScheme(scheme), policy.AddToScheme(scheme), monitoring.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	strict := json.NewSerializerWithOptions(json.DefaultMetaFactory, scheme, scheme, json.SerializerOptions{Yaml: true, Strict: true})
	for documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		object, _, err := strict.Decode(document, nil, nil)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

func TestManifests(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/deploy/kubernetes/*.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no manifests")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			objects, err := decode(text)
			if err != nil {
				t.Fatal(err)
			}
			checkNames(t, objects)
			if _, err := decode(bytes.Replace(text, []byte("mountPath"), []byte("mountpath"), 1)); !runtime.IsStrictDecodingError(err) {
				t.Errorf("a misspelt field gives %v", err)
			}
		})
	}
}

// checkNames follows each mount to its volume, and each volume to an object above it.
// claims are the PersistentVolumeClaims that already exist.
func checkNames(t *testing.T, objects []runtime.Object, claims ...string) {
	var configMaps []string
	for _, object := range objects {
		switch o := object.(type) {
		case *core.ConfigMap:
			configMaps = append(configMaps, o.Name)
		case *core.PersistentVolumeClaim:
			claims = append(claims, o.Name)
		case *apps.Deployment:
			pod, good := o.Spec.Template.Spec, map[string]bool{}
			for _, v := range pod.Volumes {
				good[v.Name] = v.EmptyDir != nil || v.ConfigMap != nil && slices.Contains(configMaps, v.ConfigMap.Name) ||
					v.PersistentVolumeClaim != nil && slices.Contains(claims, v.PersistentVolumeClaim.ClaimName)
			}
			for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
				for _, mount := range container.VolumeMounts {
					if !good[mount.Name] {
						t.Errorf("the mount %s of %s has no volume, or its volume has no source", mount.Name, container.Name)
					}
				}
			}
		}
	}
}
