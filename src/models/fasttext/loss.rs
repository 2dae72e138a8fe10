//! Turns a text's vector into probabilities, in the way that the model's loss asks for.

use itertools::Itertools;

/// fastText adds this before each logarithm that it takes, and so to what it reports.
const EPSILON: f32 = 1e-5;
/// Its table of the sigmoid runs from -8 to 8, in steps of a 32nd.
const MAX_LOGIT: f32 = 8.0;
const STEPS_PER_UNIT: f32 = 32.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    Softmax,
    /// One-versus-all and negative sampling both judge each label by itself.
    Binary,
    Hierarchical,
}

pub struct Output {
    loss: Loss,
    /// Holds the matrix column after column, so that all rows are multiplied side by side.
    columns: Vec<Vec<f32>>,
    /// Holds the children of each inner node of the Huffman tree. The labels are the first nodes.
    children: Vec<[usize; 2]>,
}

fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + libm::expf(-logit))
}

/// `counts` must be in falling order, as a dictionary has them.
fn huffman_tree(counts: &[i64]) -> Vec<[usize; 2]> {
    let mut counts = counts.to_vec();
    let labels = counts.len();
    let mut leaves = (0..labels).rev().peekable();
    let mut next_inner = labels;
    let join = |_| {
        let pair = [(); 2].map(|()| {
            let is_rarer =
                |leaf: &usize| counts.get(next_inner).is_none_or(|inner| counts[*leaf] < *inner);
            leaves.next_if(is_rarer).unwrap_or_else(|| {
                next_inner += 1;
                next_inner - 1
            })
        });
        counts.push(counts[pair[0]].saturating_add(counts[pair[1]]));
        pair
    };
    (1..labels).map(join).collect()
}

impl Output {
    pub fn new(loss: Loss, rows: Vec<f32>, label_counts: &[i64]) -> Self {
        let width = rows.len() / label_counts.len();
        let column = |column| rows[column..].iter().step_by(width).copied().collect();
        let children =
            if loss == Loss::Hierarchical { huffman_tree(label_counts) } else { Vec::new() };
        Self { loss, columns: (0..width).map(column).collect(), children }
    }

    pub fn probabilities(&self, vector: &[f32]) -> Vec<f32> {
        let mut logits = vec![0.0; self.columns[0].len()];
        for (column, value) in self.columns.iter().zip(vector) {
            logits.iter_mut().zip(column).for_each(|(logit, weight)| *logit += weight * value);
        }
        match self.loss {
            Loss::Softmax => {
                let max = logits.iter().copied().fold(f32::MIN, f32::max);
                let powers = logits.iter().map(|logit| libm::expf(logit - max)).collect_vec();
                let sum: f32 = powers.iter().sum();
                powers.iter().map(|power| power / sum + EPSILON).collect()
            }
            Loss::Binary => {
                let stepped = |logit: f32| match logit {
                    _ if logit < -MAX_LOGIT => 0.0,
                    _ if logit > MAX_LOGIT => 1.0,
                    _ => sigmoid(
                        ((logit + MAX_LOGIT) * STEPS_PER_UNIT).floor() / STEPS_PER_UNIT - MAX_LOGIT,
                    ),
                };
                logits.into_iter().map(|logit| stepped(logit) + EPSILON).collect()
            }
            Loss::Hierarchical => {
                let mut of_nodes = vec![1.0; 2 * logits.len() - 1];
                for (inner, [left, right]) in self.children.iter().enumerate().rev() {
                    let reached = of_nodes[logits.len() + inner];
                    let turns_right = sigmoid(logits[inner]);
                    of_nodes[*left] = reached * (1.0 - turns_right + EPSILON);
                    of_nodes[*right] = reached * (turns_right + EPSILON);
                }
                of_nodes.truncate(logits.len());
                of_nodes
            }
        }
    }
}
