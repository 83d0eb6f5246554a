// The JSON that `src/teach/page/` writes into the page. This file is for readers and for `tsc`, and is not in the page.

/**
 * @typedef {[number, number]} RowAddress A step's number, and that of one of its rows.
 * @typedef {null | string | Container | MapValue} Value
 * @typedef {{kind: "tuple" | "bag", members: Value[], more: number}} Container `more` members are left out.
 * @typedef {{kind: "map", members: [string, Value][], more: number}} MapValue
 */

/**
 * @typedef {object} Trace
 * @property {string} title
 * @property {string[]} remarks
 * @property {{name: string, text: string}[]} files
 * @property {Step[]} steps
 * @property {Job[]} jobs
 * @property {(Drawing | null)[]} drawings
 */

/**
 * @typedef {object} Step
 * @property {string} title
 * @property {string} name
 * @property {string | null} alias Null if it has none, or only a macro can see it.
 * @property {string | null} detail Its path, or the macro that it is in.
 * @property {Place[]} places Its statement, and then each macro call that leads there.
 * @property {string[]} notes In these and in all other sentences, code is between backticks.
 * @property {Input[]} inputs
 * @property {number[]} scalars
 * @property {Column[]} columns
 * @property {Row[]} rows Its first rows.
 * @property {number} count
 * @property {string} size The count in words.
 * @property {string | null} caveat Says that its totals are of a sample.
 * @property {Block | null} block
 * @property {{job: number, sentences: string[], drawing: number | null, caveat: string | null}} placement
 */

/**
 * @typedef {{file: number, first: number, last: number}} Place Lines, counted from zero.
 * @typedef {{step: number, used: number[], marks: Mark[]}} Input `used` are the columns that the reader works with.
 * @typedef {{row: number, is_dropped: boolean, text: string}} Mark
 * @typedef {{name: string, kind: string, ty?: string, change?: string | null, is_of_sample?: boolean}} Column
 * @typedef {{values: Value[], parents: RowAddress[], origin: string, fates: string[]}} Row
 * @typedef {{aliases: Column[], rows: Value[][]}} Block It has a row for each row of the step's input.
 */

/**
 * @typedef {{command: string | null, title: string, passes: PassLine[][]}} Job
 * @typedef {{phase: string, node: number, step: number | null, keyword: string}} PassLine
 */

/**
 * @typedef {{keys: Value[], senders: Band[], reducers: Band | null}} Drawing
 * @typedef {{lanes: Lane[], groups: Group[], remark: string | null}} Band
 * @typedef {{phase: string, title: string, passes: number[], steps: number[], caption: string}} Lane
 * @typedef {{name: string | null, key: number | null, flows: Cell[][], combined: Cell | null}} Group
 * @typedef {{items: Item[], remark: string | null}} Cell
 */

/**
 * A row, or a result that is combined from the rows in `sources`.
 * @typedef {object} Item
 * @property {number | null} key
 * @property {string | null} label
 * @property {RowAddress | null} row
 * @property {boolean} is_key_only
 * @property {{name: string, value: Value}[]} totals
 * @property {RowAddress[]} sources
 */
