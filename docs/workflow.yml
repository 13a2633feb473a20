name: Verify

# Not pull_request_target, which would give a fork's run the repository's secrets.
on: pull_request

# Every job here may run the PR's code, so none gets a token that can write.
permissions:
  contents: read
  pull-requests: read

concurrency:
  group: verify-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      tasks: ${{ steps.jverify.outputs.tasks }}
    steps:
      - id: jverify
        uses: OWNER/jverify@main

  task:
    needs: plan
    if: needs.plan.outputs.tasks != '[]'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        task: ${{ fromJSON(needs.plan.outputs.tasks) }}
    steps:
      - uses: OWNER/jverify@main
        with:
          task: ${{ matrix.task }}

  # The one check to require, since the others' names change from PR to PR.
  verdict:
    needs: [plan, task]
    if: always()
    runs-on: ubuntu-latest
    steps:
      - run: '[ "$PLAN" = success ] && { [ "$TASKS" = success ] || [ "$TASKS" = skipped ]; }'
        env:
          PLAN: ${{ needs.plan.result }}
          TASKS: ${{ needs.task.result }}
