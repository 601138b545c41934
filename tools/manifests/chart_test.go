package manifests

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	monitoring "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	repository = "../.."
	// postgresValues are the values of a cluster.
	postgresValues = `
replicas: 3
postgres: {secretName: database}
config: "scheduler: {name: shop}\njobs: []\n"
`
	// jobsText has text that would change if the chart parsed it, or treated it as a template.
	jobsText = "  # {{ .Release.Name }} <é>\n\n  jobs:\n    - {name: 010, command: 'echo \"$HOME\" && true', every: 1h}"
)

// render renders the chart with Helm's engine, and decodes each object strictly.
// It uses Helm 3, because Helm 4's engine also imports all of Kubernetes' typed clients, which are slow to compile.
func render(valuesText string) ([]runtime.Object, error) {
	chart, err := loader.Load(repository + "/packaging/helm/sidereal")
	if err != nil {
		return nil, err
	}
	given, err := chartutil.ReadValues([]byte(valuesText))
	if err != nil {
		return nil, err
	}
	values, err := chartutil.ToRenderValues(chart, given, chartutil.ReleaseOptions{Name: "shop", Namespace: "jobs", IsInstall: true}, nil)
	if err != nil {
		return nil, err
	}
	files, err := engine.Render(chart, values)
	if err != nil {
		return nil, err
	}
	// checkNames needs the Deployment after the objects that it refers to.
	var others, deployments []runtime.Object
	for name, text := range files {
		if path.Ext(name) != ".yaml" || strings.TrimSpace(text) == "" {
			continue
		}
		objects, err := decode([]byte(text))
		if err != nil {
			return nil, err
		}
		if path.Base(name) == "deployment.yaml" {
			deployments = objects
		} else {
			others = append(others, objects...)
		}
	}
	return append(others, deployments...), nil
}

// find returns the object of type T, or nil.
func find[T runtime.Object](objects []runtime.Object) (found T) {
	for _, object := range objects {
		if match, ok := object.(T); ok {
			return match
		}
	}
	return found
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestChart(t *testing.T) {
	sidereal := filepath.Join(t.TempDir(), "sidereal")
	if out, err := exec.Command("go", "build", "-C", repository, "-buildvcs=false", "-ldflags=-s -w", "-o", sidereal).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	everyValue, err := os.ReadFile("testdata/every-value.yaml")
	must(t, err)
	for _, c := range []struct {
		name, values, kinds string
		strategy            apps.DeploymentStrategyType
	}{
		{"defaults", "", "ConfigMap Deployment PersistentVolumeClaim Service", apps.RecreateDeploymentStrategyType},
		{"storage class", "persistence: {storageClass: fast}", "ConfigMap Deployment PersistentVolumeClaim Service", apps.RecreateDeploymentStrategyType},
		{"existing claim", "persistence: {existingClaim: mine}", "ConfigMap Deployment Service", apps.RecreateDeploymentStrategyType},
		{"PostgreSQL", postgresValues, "ConfigMap Deployment PodDisruptionBudget Service", apps.RollingUpdateDeploymentStrategyType},
		{"every value", string(everyValue), "ConfigMap Deployment PodDisruptionBudget Service ServiceMonitor", apps.RollingUpdateDeploymentStrategyType},
	} {
		t.Run(c.name, func(t *testing.T) {
			objects, err := render(c.values)
			must(t, err)
			var kinds []string
			for _, object := range objects {
				kinds = append(kinds, object.GetObjectKind().GroupVersionKind().Kind)
			}
			slices.Sort(kinds)
			if got := strings.Join(kinds, " "); got != c.kinds {
				t.Fatalf("the objects are %s, want %s", got, c.kinds)
			}
			if got := find[*apps.Deployment](objects).Spec.Strategy.Type; got != c.strategy {
				t.Errorf("the strategy is %s, want %s", got, c.strategy)
			}
			checkNames(t, objects, "mine")
			checkSelectors(t, objects)
			checkPorts(t, objects)
			checkConfig(t, sidereal, find[*core.ConfigMap](objects))
		})
	}
}

// checkSelectors checks that each selector matches the object that it is meant for.
func checkSelectors(t *testing.T, objects []runtime.Object) {
	check := func(kind string, selector, target map[string]string) {
		if len(selector) == 0 || !labels.SelectorFromSet(selector).Matches(labels.Set(target)) {
			t.Errorf("the %s selects %v, but its target has %v", kind, selector, target)
		}
	}
	deployment := find[*apps.Deployment](objects)
	service := find[*core.Service](objects)
	check("Deployment", deployment.Spec.Selector.MatchLabels, deployment.Spec.Template.Labels)
	check("Service", service.Spec.Selector, deployment.Spec.Template.Labels)
	if budget := find[*policy.PodDisruptionBudget](objects); budget != nil {
		check("PodDisruptionBudget", budget.Spec.Selector.MatchLabels, deployment.Spec.Template.Labels)
	}
	if monitor := find[*monitoring.ServiceMonitor](objects); monitor != nil {
		check("ServiceMonitor", monitor.Spec.Selector.MatchLabels, service.Labels)
		if job := service.Labels[monitor.Spec.JobLabel]; job != "sidereal" {
			t.Errorf("the scrape job is named %q, but the alert rules expect sidereal", job)
		}
	}
}

// checkPorts checks that the probes, the Service and the ServiceMonitor use the port on which the scheduler listens.
func checkPorts(t *testing.T, objects []runtime.Object) {
	container := find[*apps.Deployment](objects).Spec.Template.Spec.Containers[0]
	port := container.Ports[0]
	settings, err := chartutil.ReadValues([]byte(find[*core.ConfigMap](objects).Data["settings.yaml"]))
	must(t, err)
	api, err := settings.Table("api")
	must(t, err)
	if api["listen"] != fmt.Sprintf(":%d", port.ContainerPort) {
		t.Errorf("the scheduler listens on %v, but the container's port is %d", api["listen"], port.ContainerPort)
	}
	for _, probe := range []*core.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		if get := probe.HTTPGet; get.Port.String() != port.Name || (get.Scheme == core.URISchemeHTTPS) != (api["tls"] != nil) {
			t.Errorf("a probe uses %v, but the API's settings are %v", get, api)
		}
	}
	servicePort := find[*core.Service](objects).Spec.Ports[0]
	if servicePort.TargetPort.String() != port.Name {
		t.Errorf("the Service's target port is %s, want %s", &servicePort.TargetPort, port.Name)
	}
	if monitor := find[*monitoring.ServiceMonitor](objects); monitor != nil && monitor.Spec.Endpoints[0].Port != servicePort.Name {
		t.Errorf("the ServiceMonitor's port is %s, want %s", monitor.Spec.Endpoints[0].Port, servicePort.Name)
	}
}

// checkConfig runs sidereal check on the ConfigMap's files.
func checkConfig(t *testing.T, sidereal string, configMap *core.ConfigMap) {
	folder := t.TempDir()
	for name, text := range configMap.Data {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	if out, err := exec.Command(sidereal, "check", "-f", folder).CombinedOutput(); err != nil {
		t.Errorf("sidereal check: %v\n%s", err, out)
	}
}

func TestPodsRestartOnlyIfAReloadCannotApplyTheChange(t *testing.T) {
	pod := func(values string) core.PodTemplateSpec {
		objects, err := render(values)
		must(t, err)
		return find[*apps.Deployment](objects).Spec.Template
	}
	if !reflect.DeepEqual(pod(""), pod("config: "+strconv.Quote(jobsText))) {
		t.Error("a change of the jobs restarts the pods")
	}
	if reflect.DeepEqual(pod(postgresValues), pod(postgresValues+"store: {leader_lease: 5s}")) {
		t.Error("a change of the store does not restart the pods")
	}
	for _, key := range []string{"name", "node"} {
		if reflect.DeepEqual(pod(""), pod("config: 'scheduler: {"+key+": other}'")) {
			t.Errorf("a change of scheduler.%s does not restart the pods", key)
		}
	}
}

func TestJobsFileIsNotChanged(t *testing.T) {
	objects, err := render("config: " + strconv.Quote(jobsText))
	must(t, err)
	if got := find[*core.ConfigMap](objects).Data["jobs.yaml"]; got != jobsText {
		t.Errorf("the ConfigMap has %q, want %q", got, jobsText)
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	for values, want := range map[string]string{
		"replicas: 2":                         "more than one replica needs PostgreSQL",
		"postgres: {secretName: database}":    "add scheduler.name to config",
		"store: {type: memory}":               "the chart sets store.type",
		"api: {listen: ':80'}":                "set port instead",
		"config: 'store: {type: memory}'":     "move its keys from config to the value store",
		"config: 'jobs: ['":                   "config is not valid YAML",
		"config: {jobs: []}":                  "want string",
		"replicaCount: 2":                     "replicaCount",
		"postgres: {secret: database}":        "'secret'",
		"resources: {limit: {memory: 128Mi}}": "unknown field",
	} {
		if _, err := render(values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want an error with %q", values, err, want)
		}
	}
}
