// A run's inputs: showing their values, and the fields in which to type them.
import { RawJSON } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { tree } from "./data.js";

/**
 * Schema has the keywords of an input's JSON Schema that the page uses.
 * @typedef {{type?: string | string[], enum?: unknown[], required?: unknown, default?: unknown, description?: string, format?: string}} Schema
 */

/**
 * declaredInputs pairs each of a job's inputs with its schema. An input without one is text.
 * @param {Api.Job} job @returns {[string, Schema][]}
 */
export function declaredInputs({ inputs = [], input_schemas: given }) {
  const schemas = new Map(Object.entries(given ?? {}));
  return inputs.map((name) => [name, schemas.get(name) ?? {}]);
}

/** @param {unknown} value */
export const inputText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** @param {unknown} value @returns {Child} */
function inputValue(value) {
  if (typeof value === "string") return value || h("span.muted", {}, "empty");
  return value !== null && typeof value === "object" ? h("div.tree", { tabindex: "0" }, tree(value)) : h("code", {}, String(value));
}

/**
 * inputValues shows text as it is, and any other value in the font of code.
 * @param {Record<string, unknown>} inputs
 */
export const inputValues = (inputs) => Object.fromEntries(Object.entries(inputs).map(([name, value]) => [name, inputValue(value)]));

/** @param {Schema} schema */
const typesOf = ({ type }) => [type ?? []].flat();

/**
 * describeInput summarizes a schema, as in "integer, required".
 * @param {Schema} schema
 */
export const describeInput = (schema) => [
  typesOf(schema).join(" or "),
  schema.format,
  schema.required === true && "required",
  schema.default !== undefined && `default ${inputText(schema.default)}`,
].filter(Boolean).join(", ");

/** @param {Schema} schema */
const choicesOf = (schema) => schema.enum ?? (schema.type === "boolean" ? [true, false] : null);

/** @param {KeyboardEvent & {target: HTMLTextAreaElement}} event */
function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form?.requestSubmit();
}

/**
 * inputField is a list if the schema has a fixed set of values. Otherwise it is a textarea,
 * because an input element would drop the newlines of pasted text.
 * @param {[string, Schema]} input
 */
export function inputField([name, schema]) {
  const props = { name: `input ${name}`, required: schema.required === true };
  const choices = choicesOf(schema)?.map(inputText);
  const hint = [describeInput(schema), schema.description].filter(Boolean).join(" · ");
  return h("label", {}, name,
    choices
      ? h("select", props, ["", ...choices].map((value) => h("option", { value }, value)))
      : h("textarea", { ...props, rows: 1, spellcheck: "false", onkeydown: submitOnEnter }),
    hint && h("span.hint", {}, hint));
}

/** A schema without a type is taken to mean text, unless it has one of these keywords. */
const typedKeywords = ["$ref", "allOf", "anyOf", "oneOf", "const", "items", "properties"];

/** @param {string} text @param {Schema} schema */
function isText(text, schema) {
  const types = typesOf(schema);
  if (types.length && !types.includes("string")) return false;
  if (schema.enum) return schema.enum.includes(text);
  return types.length > 0 || !typedKeywords.some((keyword) => keyword in schema);
}

/**
 * typedValue converts what was typed to its schema's type. Text that is not JSON is sent as text,
 * so that the scheduler explains what is wrong with it.
 * @param {string} text @param {Schema} schema
 */
function typedValue(text, schema) {
  if (isText(text, schema)) return text;
  try {
    return new RawJSON(text);
  } catch {
    return text;
  }
}

/**
 * typedInputs reads the fields of inputField. It leaves out the empty ones.
 * @param {[string, Schema][]} inputs @param {Record<string, string>} values
 */
export const typedInputs = (inputs, values) =>
  Object.fromEntries(inputs.flatMap(([name, schema]) => {
    const text = values[`input ${name}`];
    return text ? [[name, typedValue(text, schema)]] : [];
  }));
