#pragma once

#include <variant>

#include "launcher/support/text.hpp"

namespace smcluster {

struct PyValue;
struct PyItem;
using PyList = std::vector<PyValue>;
using PyDict = std::vector<PyItem>;  ///< In insertion order, as Python keeps it.

/// Python's integers have no bound.
struct PyInt {
  std::string digits;
};

/// What Python's json.loads returns. AWS's launchers print hyperparameters through these types,
/// with NaN, huge integers and lone surrogates, none of which a JSON library keeps.
struct PyValue {
  std::variant<std::monostate, bool, PyInt, double, std::string, PyList, PyDict> data;

  PyValue();
  PyValue(bool value);
  PyValue(int value);
  PyValue(PyInt value);
  PyValue(double value);
  PyValue(const char* value);
  PyValue(std::string value);
  PyValue(const Words& value);
  PyValue(PyList value);
  PyValue(PyDict value);

  template <typename Type>
  const Type* as() const {
    return std::get_if<Type>(&data);
  }
  bool is_none() const { return data.index() == 0; }
  bool is_true() const;
  /// dict.get(key): None if the key is absent or this is no dict.
  const PyValue& get(std::string_view key) const;
  /// The items of a list or a dict; none for any other type.
  const PyList& list() const;
  const PyDict& items() const;
};

struct PyItem {
  std::string key;
  PyValue value;
};

const PyValue* find(const PyDict& dict, std::string_view key);
void assign(PyDict& dict, std::string key, PyValue value);
std::vector<const PyItem*> sorted_items(const PyDict& dict);

/// json.loads; nothing where Python raises ValueError.
std::optional<PyValue> py_loads(std::string_view text);
/// A hyperparameter as AWS's launchers read it: JSON where it parses, else the text itself.
PyValue decode_hyperparameter(const std::string& text);

enum class JsonStyle { python_default, compact_sorted };
std::string py_dumps(const PyValue& value, JsonStyle style = JsonStyle::python_default);
std::string py_str(const PyValue& value);

}  // namespace smcluster
