name: jverify
description: List the tasks that a pull request makes relevant, or run one of them in a sandbox

inputs:
  task:
    description: The task to run. With none, the relevant tasks are only listed.
    default: ""
  pr:
    description: The pull request's number.
    default: ${{ github.event.pull_request.number }}
  head:
    description: The commit that the result must be about. Empty accepts any.
    default: ${{ github.event.pull_request.head.sha }}
  token:
    description: A token that can read the repository. It never enters the sandbox.
    default: ${{ github.token }}

outputs:
  tasks:
    description: The names of the relevant tasks that need no person, as a JSON array.
    value: ${{ steps.jverify.outputs.tasks }}

runs:
  using: composite
  steps:
    - id: find
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" find'
    - if: steps.find.outputs.key != ''
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/jverify
        key: ${{ steps.find.outputs.key }}
    - id: jverify
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" run'
      env:
        TASK: ${{ inputs.task }}
        PR: ${{ inputs.pr }}
        HEAD: ${{ inputs.head }}
        GH_TOKEN: ${{ inputs.token }}
