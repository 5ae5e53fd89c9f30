package services

import (
	"reflect"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/go-viper/mapstructure/v2"
)

// definition holds the keys of a compose service that gsd reads.
type definition struct {
	Image, Platform     string
	Build               *build
	Profiles            []string
	Entrypoint, Command types.ShellCommand
	User, Restart       string
	WorkingDir          string `yaml:"working_dir"`
	Environment         types.MappingWithEquals
	EnvFile             []envFile `yaml:"env_file"`
	Ports               []port
	Expose              []string
	Healthcheck         *types.HealthCheckConfig
	DependsOn           map[string]dependency `yaml:"depends_on"`
	PostStart           []types.ServiceHook   `yaml:"post_start"`
	Volumes             []mount
	Configs, Secrets    []mount
	Tmpfs, Links        []string

	Hostname      string
	ContainerName string          `yaml:"container_name"`
	NetworkMode   string          `yaml:"network_mode"`
	ExtraHosts    types.HostsList `yaml:"extra_hosts"`
	Networks      map[string]struct{ Aliases []string }

	MemLimit    types.UnitBytes `yaml:"mem_limit"`
	ShmSize     types.UnitBytes `yaml:"shm_size"`
	PidsLimit   int64           `yaml:"pids_limit"`
	SecurityOpt []string        `yaml:"security_opt"`
	CPUs        float64
	Ulimits     map[string]any
	Deploy      types.DeployConfig

	Unset string `yaml:"x-gsd-unset"`
}

// hostGateway stands for the host in extra_hosts. For a service that is the tests' own network.
const hostGateway = "host-gateway"

type build struct {
	Context, Dockerfile, Target string
	Args                        types.MappingWithEquals
}

type envFile struct {
	Path, Format string
	Required     bool
}

type port struct {
	Target              int
	Published, Protocol string
}

type dependency struct {
	Condition string
	Required  *bool
}

// mount is an entry of volumes, configs or secrets.
type mount struct {
	Type, Source, Target string
	ReadOnly             bool `yaml:"read_only"`
	Tmpfs                types.ServiceVolumeTmpfs
	UID, GID, Mode       string
}

// decode fills v from a piece of a model. Interpolation leaves numbers as text, so types are taken loosely.
func decode(from, v any) error {
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result: v, TagName: "yaml", WeaklyTypedInput: true, DecodeHook: decodeShortForms,
	})
	if err != nil {
		return err
	}
	return decoder.Decode(from)
}

// decodeShortForms lets each of compose-go's types read the forms in which it may be written.
func decodeShortForms(_, to reflect.Type, data any) (any, error) {
	value := reflect.New(to)
	decoder, ok := value.Interface().(interface{ DecodeMapstructure(any) error })
	if !ok || reflect.TypeOf(data) == to {
		return data, nil
	}
	err := decoder.DecodeMapstructure(data)
	return value.Elem().Interface(), err
}
