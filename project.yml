title: "A named-entity recogniser from a handful of examples"
description: >-
  Run `ask`, annotate the picks in Doccano, run `learn`, and repeat while it pays.
  Or leave `supercd watch` running, which does both.
  With no Doccano, run `ask-terminal` in place of `ask`.
  The language is set in configs/default.cfg.

vars:
  name: "ner" # of the Doccano project and the package: letters, digits and _
  version: "" # of the package; empty: 0.N.0 for model N
  base: "" # optional: the pipeline that the package adds the labels to; `init --base` sets it
  # Each of these is a file or a folder. assets/seeds also takes in seeds.txt, seeds.jsonl and so on.
  seeds: "assets/seeds" # about five annotated examples a label
  texts: "assets/texts" # raw text
  test: "" # optional: annotated texts that are only scored on
  text_column: "text" # in CSV, TSV and JSONL files
  id_column: "" # empty: "id" if there is one, or else the file's name and line
  unit: "sentence" # what is annotated at a time: sentence, paragraph or document
  budget: 30 # texts a round
  aim: "" # optional: the one label that a round is about
  purpose: "train" # "test" draws a round at random, which is only ever scored on
  gpu_id: -1 # -1: the CPU
  ray: "" # optional: the address of a Ray cluster, for index and predict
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
      - 'python -m spacy_supercd index --texts "${vars.texts}" --unit "${vars.unit}" --text-column "${vars.text_column}" --id-column "${vars.id_column}" --gpu-id ${vars.gpu_id} --ray "${vars.ray}"'

  - name: train
    help: "Check the annotations, and train training/model on them"
    script:
      - 'python -m spacy_supercd train --seeds "${vars.seeds}" --test "${vars.test}" --gpu-id ${vars.gpu_id}'

  - name: retrieve
    help: "Pick the texts of the next round, unless a round is open"
    script:
      - 'python -m spacy_supercd retrieve --seeds "${vars.seeds}" --test "${vars.test}" --budget ${vars.budget} --aim "${vars.aim}" --purpose "${vars.purpose}" --gpu-id ${vars.gpu_id}'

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
      - 'python -m spacy_supercd evaluate --seeds "${vars.seeds}" --test "${vars.test}"'

  - name: report
    help: "Write the scores, concepts, likely mistakes and rounds to report.html"
    script:
      - 'python -m spacy_supercd report --seeds "${vars.seeds}" --test "${vars.test}" --name "${vars.name}"'

  - name: predict
    help: "Find the entities of all the raw texts, and write them to exports/entities.csv"
    script:
      - 'python -m spacy_supercd predict "${vars.texts}" exports/entities.csv --text-column "${vars.text_column}" --id-column "${vars.id_column}" --gpu-id ${vars.gpu_id} --ray "${vars.ray}"'

  - name: package
    help: "Build a wheel of the pipeline in packages/"
    script:
      - 'python -m spacy_supercd package --seeds "${vars.seeds}" --test "${vars.test}" --name "${vars.name}" --version "${vars.version}"'

  - name: replay
    help: "Run two rounds on the bundled sample, apart from this project's files"
    script:
      - "python -m spacy_supercd demo"
