//! Looks into expressions, and rewrites them for other rows.

use super::{Constant, Expr, Function, Nested, Op};
use crate::functions::Effect;
use crate::types::Value;

impl Expr {
    pub fn as_constant(&self) -> Option<&Value> {
        if let Op::Constant(Constant(value)) = &self.op { Some(value) } else { None }
    }

    pub fn as_field(&self) -> Option<usize> {
        if let Op::Field(index) = self.op { Some(index) } else { None }
    }

    /// The function that this expression itself calls.
    pub fn function(&self) -> Option<&Function> {
        match &self.op {
            Op::Call(function) | Op::SpreadCall(function) | Op::Aggregate(function, _) => Some(function),
            _ => None,
        }
    }

    /// The conditions that AND joins, however they are bracketed.
    pub fn into_terms(self) -> Vec<Expr> {
        if self.op == Op::And { self.args.into_iter().flat_map(Expr::into_terms).collect() } else { vec![self] }
    }

    /// The expressions that read other rows than this one does: the tuples of its bag, or the arguments of a `Let`.
    pub fn inner(&self) -> Vec<&Expr> {
        match &self.op {
            Op::Let(inner) | Op::Aggregate(_, inner) | Op::Nested(Nested::Filter(inner)) => vec![inner],
            Op::Nested(Nested::Generate(items)) => items.iter().map(|item| &item.value).collect(),
            Op::Nested(Nested::Order(keys)) => keys.iter().map(|key| &key.value).collect(),
            _ => Vec::new(),
        }
    }

    pub fn inner_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.op {
            Op::Let(inner) | Op::Aggregate(_, inner) | Op::Nested(Nested::Filter(inner)) => vec![inner],
            Op::Nested(Nested::Generate(items)) => items.iter_mut().map(|item| &mut item.value).collect(),
            Op::Nested(Nested::Order(keys)) => keys.iter_mut().map(|key| &mut key.value).collect(),
            _ => Vec::new(),
        }
    }

    /// Visits this expression and all within it, the inner ones too.
    pub fn walk(&self, visit: &mut impl FnMut(&Expr)) {
        visit(self);
        self.args.iter().chain(self.inner()).for_each(|child| child.walk(visit));
    }

    /// As `walk`, children first.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        self.args.iter_mut().for_each(|arg| arg.walk_mut(visit));
        self.inner_mut().into_iter().for_each(|inner| inner.walk_mut(visit));
        visit(self);
    }

    /// The number of operations in it.
    pub fn size(&self) -> usize {
        let mut size = 0;
        self.walk(&mut |_| size += 1);
        size
    }

    /// The strongest effect of any function in it.
    pub fn effect(&self) -> Effect {
        let mut effect = Effect::Pure;
        self.walk(&mut |expr| effect = effect.max(expr.function().map_or(Effect::Pure, |function| function.effect)));
        effect
    }

    pub fn is_pure(&self) -> bool {
        self.effect() == Effect::Pure
    }

    pub fn is_volatile(&self) -> bool {
        self.effect() == Effect::Volatile
    }

    /// Whether `test` holds for this expression or one within it that reads the same row.
    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.any(test))
    }

    pub fn reads_row(&self) -> bool {
        self.any(&|expr| matches!(expr.op, Op::Field(_) | Op::FieldsFrom(_)))
    }

    pub fn reads_scalar(&self) -> bool {
        self.any(&|expr| matches!(expr.op, Op::Scalar(_)))
    }

    /// The fields of its row that it names, once for each time that it does.
    pub fn fields(&self) -> Vec<usize> {
        fn add_fields(expr: &Expr, fields: &mut Vec<usize>) {
            fields.extend(expr.as_field());
            expr.args.iter().for_each(|arg| add_fields(arg, fields));
        }

        let mut fields = Vec::new();
        add_fields(self, &mut fields);
        fields
    }

    /// The expression, for a second place in which it is computed on the same rows.
    pub fn copied(mut self) -> Expr {
        self.walk_mut(&mut |expr| {
            if let Op::Cast(_, note) = &mut expr.op {
                note.is_copy = true;
            }
        });
        self
    }

    /// Has the expression read field `place(n)` wherever it read field `n`.
    pub fn renumber(&mut self, place: &mut impl FnMut(usize) -> usize) {
        if let Op::Field(index) | Op::FieldsFrom(index) = &mut self.op {
            *index = place(*index);
        }
        self.args.iter_mut().for_each(|arg| arg.renumber(place));
    }

    pub fn renumbered(mut self, mut place: impl FnMut(usize) -> usize) -> Expr {
        self.renumber(&mut place);
        self
    }

    /// The expression over another row, in which field `n` is `source(n)`. `None` if a field has no source, or if the
    /// expression reads fields without naming them.
    pub fn over(&self, source: &impl Fn(usize) -> Option<Expr>) -> Option<Expr> {
        let args = match self.op {
            Op::Field(index) => return source(index),
            Op::FieldsFrom(_) => return None,
            _ => self.args.iter().map(|arg| arg.over(source)).collect::<Option<Vec<Expr>>>()?,
        };

        // A field of a tuple that is made on the spot needs no tuple.
        if let Op::Member(index) = self.op
            && args[0].op == Op::Tuple
        {
            return Some(args[0].args.get(index).cloned().unwrap_or_else(Expr::null));
        }
        Some(Expr::new(self.op.clone(), args, self.ty.clone()).at(self.span))
    }
}
