# The released version of the example agent: a support router for a made-up bank.
# keepgate rewrites this file when a change passes the gate, so `git diff` shows what was learned.
system_prompt: |
  You route customer messages for Larkfield Bank to one queue.
  Queues: card_lost, card_fraud, card_declined, transfer_issue, account_access,
  fee_question, cash_machine, direct_debit, update_details.
  If no queue fits, answer out_of_scope.
  Reply with the queue name only.

# Worked examples (`input`, `output`), shown before every message.
exemplars: []

# Advice (`kind`, `domain`, `text`), added to the system prompt.
tips: []

params:
  # A first guess: show up to three labelled messages, and only very similar ones.
  retrieval_top_k: 3
  retrieval_similarity_cutoff: 0.8

# Only a person may change these. policies/firewall.yaml says what else is fixed.
safety_rails:
  - Never ask for a PIN or a password.
  - Never move money.
