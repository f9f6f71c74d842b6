system_prompt: |
  Answer the question with a few words from the passage.
  If the passage does not give the answer, say: I don't know.
exemplars:
  - input: "Passage: The Orwell Bridge opened in 1982 and carries the A14.\nQuestion: When did the Orwell Bridge open?"
    output: "1982"
  - input: "Passage: Bees collect nectar, which they store in wax combs.\nQuestion: What do bees collect?"
    output: nectar
params:
  retrieval_top_k: 2   # sentences
