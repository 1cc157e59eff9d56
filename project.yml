title: "A named-entity recogniser from a handful of examples"
description: >-
  Run `ask`, annotate the picks in Doccano, run `learn`, and repeat while it pays.
  With no Doccano, run `ask-terminal` in place of `ask`.
  The language is set in configs/default.cfg.

vars:
  name: "ner" # of the Doccano project and the package: letters, digits and _
  version: "0.1.0"
  seeds: "assets/seeds.jsonl" # about five annotated examples a label
  texts: "assets/texts" # raw text: a file or a folder
  test: "" # optional: an annotated file that is only scored on
  budget: 30 # texts a round
  # Empty for the server of `supercd doccano serve`. For your own, give its address here and put
  # the login in the environment, as DOCCANO_USERNAME and DOCCANO_PASSWORD.
  doccano_url: ""

workflows:
  ask: [train, evaluate, index, retrieve, push]
  ask-terminal: [train, evaluate, index, retrieve, annotate]
  learn: [pull, train, evaluate]
  demo: [replay]

# No command lists its outputs, so none is skipped: each works out for itself what is left to do.
commands:
  - name: index
    help: "Cut the raw texts into sentences, and encode those that are new"
    script:
      - 'python -m spacy_supercd index --texts "${vars.texts}"'

  - name: train
    help: "Train training/model on the seeds and every annotated text"
    script:
      - 'python -m spacy_supercd train --seeds "${vars.seeds}"'

  - name: retrieve
    help: "Pick the texts of the next round, unless a round is open"
    script:
      - 'python -m spacy_supercd retrieve --seeds "${vars.seeds}" --test "${vars.test}" --budget ${vars.budget}'

  - name: push
    help: "Send the open round to Doccano, with the model's suggestions"
    script:
      - 'python -m spacy_supercd push --seeds "${vars.seeds}" --url "${vars.doccano_url}" --name "${vars.name}"'

  - name: pull
    help: "Fetch the texts that were confirmed in Doccano"
    script:
      - 'python -m spacy_supercd pull --seeds "${vars.seeds}" --url "${vars.doccano_url}"'

  - name: annotate
    help: "Annotate the open round in the terminal"
    script:
      - 'python -m spacy_supercd annotate --seeds "${vars.seeds}"'

  - name: evaluate
    help: "Score the pipeline"
    script:
      - 'python -m spacy_supercd evaluate --test "${vars.test}"'

  - name: report
    help: "Write the scores and the rounds to report.html"
    script:
      - 'python -m spacy_supercd report --name "${vars.name}" --test "${vars.test}"'

  - name: package
    help: "Build a wheel of the pipeline in packages/"
    script:
      - 'python -m spacy_supercd package --seeds "${vars.seeds}" --name "${vars.name}" --version "${vars.version}"'

  - name: replay
    help: "Run two rounds on the bundled sample, apart from this project's files"
    script:
      - "python -m spacy_supercd demo"
