package dockerapi

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// table holds the things of one kind that a server has made. It is the only way from a request to an id on the engine.
type table[T comparable] struct {
	notFound string // the engine's message for a thing that it lacks, as a format

	mu   sync.Mutex
	rows []row[T] // the newest first
}

type row[T any] struct {
	id, name string
	labels   map[string]string
	thing    T
}

// put adds a thing, or renames it.
func (t *table[T]) put(id, name string, labels map[string]string, thing T) {
	t.remove(thing)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows = slices.Insert(t.rows, 0, row[T]{id, name, labels, thing})
}

func (t *table[T]) remove(thing T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows = slices.DeleteFunc(t.rows, func(r row[T]) bool { return r.thing == thing })
}

func (t *table[T]) all() []row[T] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.rows)
}

// find returns the thing that has a name or, failing that, whose id starts with it.
func (t *table[T]) find(ref string) (thing T, err error) {
	rows := t.all()
	ref = strings.TrimPrefix(ref, "/")
	i := slices.IndexFunc(rows, func(r row[T]) bool { return r.name == ref })
	if i < 0 {
		i = slices.IndexFunc(rows, func(r row[T]) bool { return strings.HasPrefix(r.id, ref) })
	}
	if i < 0 || ref == "" {
		return thing, failure(http.StatusNotFound, t.notFound, ref)
	}
	return rows[i].thing, nil
}

// on returns the handler of a request whose path names one of the things.
func (t *table[T]) on(handle func(*http.Request, T) (any, error)) handler {
	return func(r *http.Request) (any, error) {
		thing, err := t.find(r.PathValue("id"))
		if err != nil {
			return nil, err
		}
		return handle(r, thing)
	}
}

// prune returns the handler that removes the things which have some labels and are not in use.
// The answer lists them under key.
func (t *table[T]) prune(key string, remove func(*http.Request, T) (any, error)) handler {
	return func(r *http.Request) (any, error) {
		wanted, err := readFilters(r, "label", "dangling", "all")
		if err != nil {
			return nil, err
		}
		removed := []string{}
		for _, row := range t.all() {
			if !wanted.MatchKVList("label", row.labels) {
				continue
			}
			if _, err := remove(r, row.thing); err == nil {
				removed = append(removed, row.name)
			}
		}
		return map[string]any{key: removed}, nil
	}
}

// validName matches the names that Docker allows. None starts with an underscore, as those of gsd's own do.
var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]*$`) })

func checkName(name string) error {
	if len(name) > 200 || !validName().MatchString(name) {
		return failure(http.StatusBadRequest, "invalid name %.200q: only [a-zA-Z0-9][a-zA-Z0-9_.-] are allowed", name)
	}
	return nil
}
