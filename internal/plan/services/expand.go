package services

import (
	"errors"
	"fmt"
	"io"

	"github.com/compose-spec/compose-go/v2/interpolation"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/transform"
	"github.com/sirupsen/logrus"
)

// unsetKey is added to a service that needs a variable which is not set. Its value is the variable's name.
const unsetKey = "x-gsd-unset"

// expand fills in a file's variables, and rewrites it in the long syntax. A variable that is
// not set counts only against the service that needs it, which the tests may never want.
func (r *reader) expand(model mapping) (mapping, error) {
	logrus.SetOutput(io.Discard) // compose-go warns there of each variable that is not set
	services, ok := model["services"].(mapping)
	if !ok && model["services"] != nil {
		return nil, errors.New("services must be a mapping")
	}
	delete(model, "services")
	model, _, err := r.interpolate(model)
	if err == nil {
		model, err = transform.Canonical(model, false)
	}
	if err != nil {
		return nil, err
	}

	expanded := mapping{}
	for name := range services {
		if child(services, name) == nil {
			return nil, fmt.Errorf("the service %s must be a mapping", name)
		}
		if expanded[name], err = r.expandService(name, child(services, name)); err != nil {
			return nil, fmt.Errorf("the service %s: %w", name, err)
		}
	}
	model["services"] = expanded
	return model, nil
}

func (r *reader) expandService(name string, written mapping) (mapping, error) {
	service, unset, err := r.interpolate(written)
	if err != nil {
		return nil, err
	}
	model, err := transform.Canonical(mapping{"services": mapping{name: clone(service)}}, false)
	switch {
	case unset.any != "" && (err != nil || service["image"] == ""):
		return mapping{"image": service["image"], unsetKey: unset.any}, nil //nolint:nilerr // it is refused if needed
	case err != nil:
		return nil, err
	}
	service = child(child(model, "services"), name)
	if unset.required != "" {
		service[unsetKey] = unset.required
	}
	return service, nil
}

// unsetVariables names a variable that has no value and no default, and one that is also marked as required.
type unsetVariables struct{ any, required string }

func (r *reader) interpolate(model mapping) (mapping, unsetVariables, error) {
	var unset unsetVariables
	substitute := func(text string, values template.Mapping) (string, error) {
		for name, variable := range template.ExtractVariables(mapping{"": text}, template.DefaultPattern) {
			if _, isSet := values(name); !isSet && variable.DefaultValue == "" {
				unset.any = name
			}
		}
		result, err := template.Substitute(text, values)
		if missing, ok := errors.AsType[*template.MissingRequiredError](err); ok {
			unset = unsetVariables{missing.Variable, missing.Variable}
			return "", nil
		}
		return result, err
	}
	model, err := interpolation.Interpolate(model, interpolation.Options{LookupValue: r.lookUp, Substitute: substitute})
	return model, unset, err
}
