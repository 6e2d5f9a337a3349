// Package retext rewrites every piece of text in a value, so that a field which
// is added to a result or a measurement cannot be forgotten.
package retext

import "reflect"

// Map returns a deep copy of value, with what f returns in place of each plain
// string that exported fields lead to. Named string types are codes and stay, as
// do the keys of maps. What shared a pointer still does.
func Map[T any](value T, f func(string) string) T {
	m := mapper{f, map[any]reflect.Value{}}
	m.rewrite(reflect.ValueOf(&value).Elem())
	return value
}

type mapper struct {
	f      func(string) string
	copies map[any]reflect.Value
}

// rewrite replaces what v holds, and changes nothing that v refers to.
func (m mapper) rewrite(v reflect.Value) {
	if v.Kind() == reflect.Struct {
		for i := range v.NumField() {
			m.rewrite(v.Field(i))
		}
		return
	}
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString(m.f(v.String()))
		}
	case reflect.Pointer:
		target, known := m.copies[v.Interface()]
		if !known {
			target = reflect.New(v.Type().Elem())
			m.copies[v.Interface()] = target
			target.Elem().Set(m.copy(v.Elem()))
		}
		v.Set(target)
	case reflect.Interface:
		v.Set(m.copy(v.Elem()))
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			m.rewrite(v.Index(i))
		}
	case reflect.Map:
		entries := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			entries.SetMapIndex(key, m.copy(value))
		}
		v.Set(entries)
	default:
	}
}

func (m mapper) copy(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	m.rewrite(c)
	return c
}
