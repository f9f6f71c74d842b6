rationale: The agent invents answers to unanswerable questions, so show it some refusals.
exemplars:
  - input: "Passage: The Orwell Bridge opened in 1982 and carries the A14.\nQuestion: When did the Orwell Bridge open?"
    output: "1982"
  - input: "Passage: Bees collect nectar, which they store in wax combs.\nQuestion: What do bees collect?"
    output: nectar
  - {input: "Who founded the town?", output: I don't know.}
  - {input: "What is the river called?", output: I don't know.}
  - {input: "How many ships sailed?", output: I don't know.}
  - {input: "When was it built?", output: I don't know.}
