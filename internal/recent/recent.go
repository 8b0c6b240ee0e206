// Package recent remembers the latest keys in bounded memory.
package recent

import "hash/maphash"

var seed = maphash.MakeSeed()

// A Map holds at least its Size latest entries, and at most twice as many, by 64-bit hashes of their keys.
// It is not safe for concurrent use.
type Map[V any] struct {
	Size         int
	newer, older map[uint64]V
}

// Put sets a key's value.
func (m *Map[V]) Put(key string, value V) {
	if m.newer == nil || len(m.newer) >= m.Size {
		m.newer, m.older = map[uint64]V{}, m.newer
	}
	m.newer[maphash.String(seed, key)] = value
}

// Get returns a key's value, if it is still remembered.
func (m *Map[V]) Get(key string) (value V, ok bool) {
	hash := maphash.String(seed, key)
	if value, ok = m.newer[hash]; !ok {
		value, ok = m.older[hash]
	}
	return value, ok
}

// Has reports whether a key is remembered.
func (m *Map[V]) Has(key string) bool {
	_, ok := m.Get(key)
	return ok
}

// Delete forgets a key.
func (m *Map[V]) Delete(key string) {
	hash := maphash.String(seed, key)
	delete(m.newer, hash)
	delete(m.older, hash)
}
