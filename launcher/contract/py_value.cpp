#include "launcher/contract/py_value.hpp"

namespace smcluster {

PyValue::PyValue() = default;
PyValue::PyValue(bool value) : data(value) {}
PyValue::PyValue(int value) : data(PyInt{std::to_string(value)}) {}
PyValue::PyValue(PyInt value) : data(std::move(value)) {}
PyValue::PyValue(double value) : data(value) {}
PyValue::PyValue(const char* value) : data(std::string(value)) {}
PyValue::PyValue(std::string value) : data(std::move(value)) {}
PyValue::PyValue(const Words& value) : data(PyList(value.begin(), value.end())) {}
PyValue::PyValue(PyList value) : data(std::move(value)) {}
PyValue::PyValue(PyDict value) : data(std::move(value)) {}

bool PyValue::is_true() const {
  if (const auto* flag = as<bool>()) return *flag;
  if (const auto* integer = as<PyInt>()) return integer->digits != "0";
  if (const auto* real = as<double>()) return *real != 0;
  if (const auto* text = as<std::string>()) return !text->empty();
  return !list().empty() || !items().empty();
}

const PyValue& PyValue::get(std::string_view key) const {
  static const PyValue none;
  const PyValue* found = find(items(), key);
  return found != nullptr ? *found : none;
}

const PyList& PyValue::list() const {
  static const PyList empty;
  return as<PyList>() != nullptr ? *as<PyList>() : empty;
}

const PyDict& PyValue::items() const {
  static const PyDict empty;
  return as<PyDict>() != nullptr ? *as<PyDict>() : empty;
}

const PyValue* find(const PyDict& dict, std::string_view key) {
  for (const auto& item : dict) {
    if (item.key == key) return &item.value;
  }
  return nullptr;
}

void assign(PyDict& dict, std::string key, PyValue value) {
  for (auto& item : dict) {
    if (item.key != key) continue;
    item.value = std::move(value);
    return;
  }
  dict.push_back({std::move(key), std::move(value)});
}

std::vector<const PyItem*> sorted_items(const PyDict& dict) {
  std::vector<const PyItem*> items;
  for (const auto& item : dict) items.push_back(&item);
  // UTF-8 bytes sort as their code points do.
  std::sort(items.begin(), items.end(), [](auto* a, auto* b) { return a->key < b->key; });
  return items;
}

PyValue decode_hyperparameter(const std::string& text) {
  return py_loads(text).value_or(text);
}

}  // namespace smcluster
