# What the three texts assert, in our words, and how each assertion is tested.
# docs/runner/experiments.md explains the fields.
claims:
  - source: chapter
    claim: The code listing gives the printed tables.
    experiment: listing
    condition: Every printed number of the baseline and bandwidth tables matches.
    values:
      same: as_published() | select | list | length
      printed: as_published() | length
    holds_if: same == printed
    evidence: "With the listing's random starts, {same} of {printed} numbers match."

  - source: chapter
    claim: Plain k-means fails on the rings from any start.
    experiment: any_start
    condition: ARI stays under 0.05 on 200 seeds of each start.
    values:
      highest: cells('ari_max') | max
      runs: cells('runs') | sum
    holds_if: highest < 0.05
    evidence: "The highest ARI of {runs} runs is {highest:.4f}."

  - source: chapter
    claim: No bandwidth succeeds reliably in one run.
    experiment: reliability
    condition: Every success rate is under 90%.
    values:
      highest: cells('success_rate') | max
    holds_if: highest < 0.9
    evidence: "The highest rate, of any bandwidth and start, is {highest:.1%}."

  - source: chapter
    claim: The best of 10 runs is reliable for h from 0.8 to 1.4.
    experiment: reliability
    condition: At each such h, at least 95% of blocks of ten seeds succeed.
    values:
      lowest: cells('block_success_rate', init='k-means++', h=[0.8, 1.0, 1.4]) | min
      blocks: cell('blocks', init='k-means++', h=1.0)
    holds_if: lowest >= 0.95
    evidence: "At the worst of the three, {lowest:.0%} of {blocks} blocks succeed."

  - source: chapter
    claim: At h = 0.5 even 100 restarts do not help.
    experiment: restarts
    condition: The best of 100 runs fails.
    values:
      verdict: cell('verdict', h=0.5, seeds=100)
      ari: cell('ari_selected', h=0.5, seeds=100)
      successes: cell('successes', h=0.5, seeds=100)
    holds_if: verdict != 'solved'
    evidence: "The best of 100 has ARI {ari:z.3f}, and {successes} runs succeed."

  - source: chapter
    claim: That is because, at h = 0.5, the objective barely depends on the partition.
    experiment: random_partitions
    condition: The true labels and random labels score within 5% of each other.
    values:
      truth: cell('objective_true', h=0.5)
      random: cell('objective_mean', h=0.5)
      excess: random / truth - 1
      found: cell('objective_found', experiment='restarts', h=0.5, seeds=100)
    holds_if: excess | abs < 0.05
    evidence: >-
      The truth scores {truth:.2f} and random labels {random:.2f} on average, {excess:.1%} more.
      The best of 100 runs scores {found:.2f}.

  - source: chapter
    claim: From h = 2 up, the objective prefers a wrong partition.
    experiment: objective
    condition: At h = 2 and at h = 3 the best run fails, and scores lower than the truth.
    values:
      verdicts: cells('verdict', h=[2.0, 3.0])
      found: cells('objective_found', h=[2.0, 3.0])
      truth: cells('objective_true', h=[2.0, 3.0])
    holds_if: verdicts == ['objective', 'objective'] and found[0] < truth[0] and found[1] < truth[1]
    evidence: >-
      The best runs score {found[0]:.2f} and {found[1]:.2f}, and the truth {truth[0]:.2f} and
      {truth[1]:.2f}.

  - source: chapter
    claim: Choosing h by the objective chooses wrongly.
    experiment: objective
    condition: At the h with the least objective, the best run fails.
    values:
      least: cells('objective_found') | min
      h: cells('h')[cells('objective_found').index(least)]
      ari: cell('ari_selected', h=h)
    holds_if: cell('verdict', h=h) != 'solved'
    evidence: "The least objective, {least:.2f}, is at h = {h}, where ARI is {ari:z.3f}."

  - source: chapter
    claim: At h = 1, k-means++ is a little better than random labels, and no cure.
    experiment: reliability
    condition: Its success rate is higher, and under 90%.
    values:
      seeded: cell('success_rate', init='k-means++', h=1.0)
      random: cell('success_rate', init='random_labels', h=1.0)
    holds_if: random < seeded < 0.9
    evidence: "k-means++ succeeds in {seeded:.1%} of runs, and random labels in {random:.1%}."

  - source: chapter
    claim: With the outer radius at 1.5, the best bandwidth is smaller and success is rarer.
    experiment: close_rings
    condition: Some h under 0.8 succeeds, less often than the best h does at radius 3.
    values:
      close: cells('success_rate', cut='none', h=[0.05, 0.1, 0.15, 0.2, 0.3, 0.5]) | max
      apart: cells('success_rate', experiment='reliability', init='k-means++') | max
      wrong: cells('verdict').count('objective')
      tried: cells('verdict') | length
    holds_if: 0 < close < apart
    evidence: >-
      The best rate under h = 0.8 is {close:.1%}, against {apart:.1%} at radius 3. At {wrong} of
      {tried} bandwidths, a wrong partition scores as low as the truth or lower.

  - source: chapter
    claim: With only two iterations, ARI collapses.
    experiment: iterations
    condition: The success rate is under 10% at h = 0.8, 1.0 and 1.4.
    values:
      cut_short: cells('success_rate', max_iter=2, h=[0.8, 1.0, 1.4]) | max
      full: cells('success_rate', max_iter=60, h=[0.8, 1.0, 1.4]) | max
    holds_if: cut_short < 0.1
    evidence: "The best rate is {cut_short:.0%} with two rounds, and {full:.0%} with 60."

  - source: chapter
    claim: 278.90 is the global optimum at h = 1.
    experiment: optimum
    condition: A lower bound proves that a partition with that objective is the only optimum.
    values:
      best: cell('objective_best', h=1.0)
      bound: cell('objective_bound', h=1.0) | round(4, 'floor')
      proved: cell('proved', h=1.0)
    holds_if: proved and best | round(2) == 278.90
    fails_if: best | round(2) < 278.90 or bound > 278.905
    evidence: "The best partition scores {best:.4f}, and none can score under {bound:.4f}."

  - source: iris tutorial
    claim: k-means++ very likely gives a higher, steadier ARI than random points.
    experiment: iris_init
    condition: On the petals, over 200 seeds, its mean is higher and its deviation lower.
    values:
      mean: cells('ari_mean', seeds=200, init=['k-means++', 'random_points'])
      std: cells('ari_std', seeds=200, init=['k-means++', 'random_points'])
    holds_if: mean[0] > mean[1] and std[0] < std[1]
    evidence: >-
      k-means++ gives {mean[0]:.4f} ± {std[0]:.4f}, and random points {mean[1]:.4f} ± {std[1]:.4f}.

  - source: iris tutorial and variants article
    claim: k-means++ tends to converge in fewer rounds.
    experiment: iris_init
    condition: On the petals, over 200 seeds, its mean is lower.
    values:
      rounds: cells('iterations_mean', seeds=200, init=['k-means++', 'random_points'])
    holds_if: rounds[0] < rounds[1]
    evidence: "k-means++ takes {rounds[0]:.1f} rounds, and random points {rounds[1]:.1f}."

  - source: iris tutorial
    claim: Spectral clustering with gamma 5 separates the noisy circles.
    experiment: noisy_circles
    condition: Its best run succeeds, with ARI above 0.95.
    values:
      ari: cells('ari_selected', algorithm='spectral', gamma=[5.0, 10.0])
    holds_if: ari[0] > 0.95
    evidence: "ARI is {ari[0]:z.3f} with gamma 5, and {ari[1]:z.3f} with gamma 10."

  - source: iris tutorial
    claim: Polynomial features may raise or shift ARI slightly, though they can add noise.
    experiment: iris_poly
    condition: The best of 10 changes by less than 0.05.
    values:
      ari: cells('ari_selected', poly_features=[1, 2])
    holds_if: (ari[1] - ari[0]) | abs < 0.05
    evidence: "ARI goes from {ari[0]:.4f} to {ari[1]:.4f}."

  - source: iris tutorial
    claim: Spectral clustering usually takes 10 to 100 times as long as k-means.
    experiment: iris_compare
    condition: It takes at least 10 times as long as k-means++.
    timing: true
    values:
      spectral: cell('time_mean', algorithm='spectral')
      plain: cell('time_mean', algorithm='kmeans', init='k-means++')
      ratio: spectral / plain
    holds_if: ratio >= 10
    evidence: "A run takes {spectral:.4f} s against {plain:.4f} s: {ratio:.1f} times as long."

  - source: variants article
    claim: Mini-batch k-means is faster on large data, and slightly worse.
    experiment: minibatch
    condition: A run takes less time, and its objective is 0 to 5% higher, on average.
    timing: true
    values:
      time: cells('time_mean', algorithm=['minibatch', 'kmeans'])
      objective: cells('objective_mean', algorithm=['minibatch', 'kmeans'])
      excess: objective[0] / objective[1] - 1
    holds_if: time[0] < time[1] and 0 <= excess <= 0.05
    evidence: >-
      A run takes {time[0]:.3f} s against {time[1]:.3f} s, and its objective differs by
      {excess:+.3%}.

# The chapter's predictions for its three exercises. They have the fields of a claim.
exercises:
  - source: chapter
    claim: >-
      Move the outer ring in, from radius 3 to 1.5. The best bandwidth will be clearly smaller, and
      success rarer.
    experiment: close_rings
    condition: Some h under 0.8 succeeds, in under half of its runs.
    values:
      rate: cells('success_rate', cut='none', h=[0.05, 0.1, 0.15, 0.2, 0.3, 0.5]) | max
      successes: cells('successes', cut='none') | sum
      runs: cells('runs', cut='none') | sum
      tried: cells('verdict') | length
      wrong: cells('verdict').count('objective')
      cut_successes: cell('successes', cut='normalized', h=0.1)
      cut_runs: cell('runs', cut='normalized', h=0.1)
    holds_if: 0 < rate < 0.5
    evidence: >-
      Over {tried} bandwidths, {successes} of {runs} runs find the rings. At {wrong} of them
      a wrong partition scores as low as the rings or lower. The command also tries the normalised cut,
      an objective that asks only that few links join the clusters. With cut=normalized h=0.1,
      {cut_successes} of {cut_runs} runs find these rings.

  - source: chapter
    claim: >-
      At h = 1, make one run in place of the best of ten, with ten seeds. The count of successes will
      show that one run cannot be relied on.
    experiment: one_run
    condition: One run succeeds in under 90% of the tries, and less often than the best of ten.
    values:
      one: cell('block_success_rate', h=1.0, best_of=1)
      ten: cell('block_success_rate', h=1.0, best_of=10)
      tries: cell('blocks', h=1.0, best_of=1)
    holds_if: one < 0.9 and one < ten
    evidence: "Of {tries} tries, one run finds the rings in {one:.0%}, and the best of ten in {ten:.0%}."

  - source: chapter
    claim: Cut the rounds to 2. The ARI will collapse.
    experiment: iterations
    condition: The success rate is under 10% at h = 0.8, 1.0 and 1.4.
    values:
      rate: cells('success_rate', max_iter=2, h=[0.8, 1.0, 1.4]) | max
      ari: cells('ari_median', h=1.0, max_iter=[2, 60])
      successes: cells('successes', h=1.0, max_iter=[2, 60])
      runs: cell('runs', h=1.0, max_iter=2)
    holds_if: rate < 0.1
    evidence: >-
      At h = 1 the median ARI is {ari[0]:z.3f} after two rounds, and {ari[1]:z.3f} with up to 60. Of
      {runs} runs, {successes[0]} find the rings, against {successes[1]}.
