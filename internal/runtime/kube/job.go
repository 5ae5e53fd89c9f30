package kube

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"gsd/executor"
	"gsd/internal/sys/home"
	"gsd/internal/sys/lazy"
	"gsd/reaper"
	"gsd/reaper/watchdog/wire"
	"gsd/spec"
)

// The containers of a Pod, besides its services.
const (
	relayContainer = "relay"
	testContainer  = "tests"
)

const (
	// finishedJobLife is how long the cluster keeps a Job that has ended and that nobody has removed.
	finishedJobLife = 30 * time.Second
	// hostsAnnotation holds the Pod's /etc/hosts. hostAliases would refuse a name such as test_db.
	hostsAnnotation = reaper.Prefix + "hosts"
	hostName        = "gsd"
	localHosts      = "127.0.0.1 localhost " + hostName + "\n::1 localhost ip6-localhost ip6-loopback\n"

	relayMemory = 128 << 20
	relayCPUs   = 1
)

// newJob describes the Job of a sandbox.
func (c *Cluster) newJob(sandbox executor.Sandbox) *batchv1.Job {
	// The cluster's deadline runs while the Pod waits, and the run's budgets do not.
	life := sandbox.Claim.Deadline.Sub(c.Now()) + c.QueueTimeout.Duration
	if sandbox.Claim.Async {
		life += c.KeepLog.Duration
	}
	claim := sandbox.Claim
	claim.Deadline = c.Now().Add(life)

	job := &batchv1.Job{
		ObjectMeta: c.metadata(claim),
		Spec: batchv1.JobSpec{
			BackoffLimit:            new(int32(0)),
			ActiveDeadlineSeconds:   new(int64(life.Seconds())),
			TTLSecondsAfterFinished: new(int32(finishedJobLife.Seconds())),
			Template:                corev1.PodTemplateSpec{ObjectMeta: c.metadata(claim), Spec: c.podSpec()},
		},
	}
	job.Name = jobName(sandbox.Name)
	pod := &job.Spec.Template
	// The kubelet keeps the Pod's own deadline even when it is cut off from the control plane.
	pod.Spec.ActiveDeadlineSeconds = job.Spec.ActiveDeadlineSeconds

	// The kubelet pulls and starts them in this order, so the watchdog's wait for its job begins last.
	// Services are plain containers: a native sidecar would be restarted, and adds a second to the start.
	// A tmpfs is not mounted, since it would belong to root and a database refuses such a folder.
	pod.Spec.Containers = []corev1.Container{c.relay(sandbox)}
	for i, service := range sandbox.Services {
		container := c.container(fmt.Sprint("service-", i), service.Image.ID, service.Limits)
		container.Command = []string{wire.Program, wire.ServiceArg, service.Name}
		// A program that is marked with this capability, as SQL Server is, cannot be started without it.
		container.SecurityContext.Capabilities.Add = []corev1.Capability{"NET_BIND_SERVICE"}
		pod.Spec.Containers = append(pod.Spec.Containers, container)
	}
	pod.Spec.Containers = append(pod.Spec.Containers, c.tests(sandbox))

	if sandbox.Hosts != "" {
		mountHosts(pod, localHosts+sandbox.Hosts)
	}
	return job
}

var notInNames = lazy.Regexp(`[^a-z0-9]+`)

// jobName makes a sandbox's name unique, and fit for a Job. Its end says most, so its middle is what is cut.
func jobName(name string) string {
	name = notInNames().ReplaceAllString(strings.ToLower(name), "-")
	if len(name) > 50 {
		name = name[:20] + "-" + name[len(name)-29:]
	}
	return name + "-" + strings.ToLower(rand.Text()[:5])
}

// metadata gives a claim as labels, to select by, and word for word as annotations.
func (c *Cluster) metadata(claim reaper.Claim) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Labels:      map[string]string{"app.kubernetes.io/managed-by": "gsd"},
		Annotations: map[string]string{},
	}
	if !c.Evictable { // tests that have begun are never run again, so the node must stay
		meta.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] = "false"
		meta.Annotations["karpenter.sh/do-not-disrupt"] = "true"
	}
	maps.Copy(meta.Labels, c.Labels)
	for name, value := range claim.Labels() {
		if value != "" {
			meta.Labels[name] = labelValue(value)
			meta.Annotations[name] = value
		}
	}
	return meta
}

// labelValue returns a text, or its digest if a label cannot hold it.
func labelValue(text string) string {
	if len(validation.IsValidLabelValue(text)) > 0 {
		return home.Key(text)
	}
	return text
}

// podSpec returns a Pod with no containers, which the restricted profile allows.
func (c *Cluster) podSpec() corev1.PodSpec {
	platform := strings.Split(c.Platform, "/")
	nodes := map[string]string{corev1.LabelOSStable: platform[0], corev1.LabelArchStable: platform[1]}
	maps.Copy(nodes, c.NodeSelector)
	pod := corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: new(int64(3)),
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false), // they would set variables such as REDIS_PORT
		Hostname:                      hostName,
		NodeSelector:                  nodes,
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			Sysctls:        []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}}, // as on Docker
		},
		Volumes: []corev1.Volume{
			{Name: "run", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			{Name: "shm", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{
				Medium: corev1.StorageMediumMemory, SizeLimit: bytesOf(1 << 30), // browsers need more than the default
			}}},
		},
	}
	for _, taint := range c.Tolerations {
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: taint, Operator: corev1.TolerationOpExists})
	}
	for _, secret := range c.ImagePullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: secret})
	}
	return pod
}

func (c *Cluster) tests(sandbox executor.Sandbox) corev1.Container {
	container := asTestUser(c.container(testContainer, sandbox.Image.ID, sandbox.Limits))
	container.Command = append([]string{wire.Program, wire.PodArg}, sandbox.Caches...)
	if c.DiskRequest > 0 {
		container.Resources.Requests[corev1.ResourceEphemeralStorage] = *bytesOf(c.DiskRequest)
	}
	container.VolumeMounts = []corev1.VolumeMount{
		{Name: "run", MountPath: wire.RunDir},
		{Name: "shm", MountPath: "/dev/shm"},
	}
	return container
}

func (c *Cluster) relay(sandbox executor.Sandbox) corev1.Container {
	limits := spec.Limits{Memory: relayMemory, CPUs: min(sandbox.Limits.CPUs, relayCPUs)}
	container := asTestUser(c.container(relayContainer, sandbox.Image.ID, limits))
	container.Resources.Requests = corev1.ResourceList{
		corev1.ResourceCPU:    *cpusOf(0.01),
		corev1.ResourceMemory: *bytesOf(relayMemory / 4),
	}
	container.Command = []string{wire.Program, wire.RelayArg}
	if sandbox.Claim.Async {
		container.Command = append(container.Command, c.KeepLog.String())
	}
	return container
}

// container returns a container with no privileges, which runs as its image's user.
func (c *Cluster) container(name, image string, limits spec.Limits) corev1.Container {
	container := corev1.Container{
		Name: name, Image: image, WorkingDir: "/",
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceCPU:    *cpusOf(min(c.CPURequest, cmp.Or(limits.CPUs, c.CPURequest))),
				corev1.ResourceMemory: *bytesOf(min(c.MemoryRequest, limits.Memory)),
			},
			Limits: corev1.ResourceList{corev1.ResourceMemory: *bytesOf(limits.Memory)},
		},
	}
	if limits.CPUs > 0 {
		container.Resources.Limits[corev1.ResourceCPU] = *cpusOf(limits.CPUs)
	}
	return container
}

func asTestUser(container corev1.Container) corev1.Container {
	container.SecurityContext.RunAsUser = new(int64(wire.UserID))
	container.SecurityContext.RunAsGroup = new(int64(wire.GroupID))
	return container
}

// mountHosts gives every container of a Pod this /etc/hosts.
func mountHosts(pod *corev1.PodTemplateSpec, hosts string) {
	pod.Annotations[hostsAnnotation] = hosts
	field := &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + hostsAnnotation + "']"}
	files := &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{{Path: "hosts", FieldRef: field}}}
	volume := corev1.Volume{Name: "hosts", VolumeSource: corev1.VolumeSource{DownwardAPI: files}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
	for i := range pod.Spec.Containers {
		mounts := &pod.Spec.Containers[i].VolumeMounts
		*mounts = append(*mounts, corev1.VolumeMount{Name: "hosts", MountPath: "/etc/hosts", SubPath: "hosts"})
	}
}

func bytesOf(size spec.Size) *resource.Quantity {
	return resource.NewQuantity(int64(size), resource.BinarySI)
}

func cpusOf(cpus float64) *resource.Quantity {
	return resource.NewMilliQuantity(int64(cpus*1000), resource.DecimalSI)
}
