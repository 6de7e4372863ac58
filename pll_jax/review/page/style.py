"""What the page adds to the look of the study report."""

CSS = """
body { max-width: 58rem; margin-bottom: 4rem; overflow-wrap: anywhere; }
h1 { margin-bottom: 0; }
h2 { font-size: 1.25rem; margin: 2.6rem 0 .6rem; padding-top: 1.1rem;
     border-top: 1px solid #d9dfe5; }
h3 { font-size: .95rem; margin: 1.2rem 0 .3rem; }
small { color: #5c6670; font-size: .8rem; white-space: nowrap; }
code { display: block; width: fit-content; margin-top: .35rem; padding: .25rem .6rem;
       background: #f2f5f8; border-radius: 4px; font-size: .85rem; }
summary { color: #005a8e; cursor: pointer; margin: .5rem 0; }
.table, figure { margin: .6rem 0; }
table { width: 100%; min-width: 0; }
td:has(.meter) { width: 33%; }
td:has(.meter):nth-child(2):last-child { width: 65%; }
td small { display: inline-block; min-width: 6.2em; }
.pair td { font-size: .9rem; }
.pair td:has(.meter) { width: 38%; }
.pair .meter:has(small) { grid-template-columns: 1fr 8.4em; }
thead, tbody { border-block: 1px solid #c5ccd3; }
th, td { padding: .3rem 0 .3rem 1.4rem; }
th { font-size: .85rem; vertical-align: bottom; overflow-wrap: normal; }
th:first-child, td:first-child { padding-left: 0; }
.verdict, .warning { border-left: 5px solid #0072b2; background: #edf5fb; border-radius: 4px; }
.verdict { margin: 1.2rem 0; padding: .9rem 1.2rem; }
.verdict p { margin: .2rem 0; }
.claim { font-size: 1.45rem; font-weight: 650; line-height: 1.3; padding-bottom: .2rem; }
.weak, .warning { border-color: #d55e00; background: #fdf2e9; }
.warning { padding: .5rem .9rem; }
.gauge { display: grid; grid-template-columns: 21rem 1fr 3.4rem; gap: 0 .8rem;
         align-items: center; margin: .35rem 0; line-height: 1.3; }
.gauge small { display: block; white-space: normal; }
.gauge b { text-align: right; font-size: 1.05rem; white-space: nowrap; }
.track { position: relative; height: 1rem; background: #e6ebf0; border-radius: 3px; }
.track span { position: absolute; }
.fill { inset: 0 auto 0 0; background: #6db3dc; border-radius: 3px; }
.interval { top: calc(50% - 1px); height: 2px; background: #0b3550; }
.rule { inset-block: -.25rem; width: 3px; margin-left: -1.5px; background: #d55e00; }
.steps { padding-left: 1.4rem; }
.steps li { margin: .7rem 0; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr));
        gap: 0 2.5rem; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(16rem, 100%), 1fr));
         gap: .8rem; }
article { border: 1px solid #d9dfe5; border-radius: 6px; padding: .7rem .8rem; font-size: .88rem;
          break-inside: avoid; }
article h3 { margin: 0 0 .3rem; }
article img { display: block; width: 100%; height: 11rem; object-fit: contain;
              background: #f2f5f8; margin-bottom: .5rem; }
blockquote { margin: .4rem 0; padding-left: .6rem; border-left: 3px solid #d9dfe5; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 .6rem; margin: 0; }
dt { color: #5c6670; }
dd { margin: 0; }
* { print-color-adjust: exact; }
@media (max-width: 40rem) {
  body { margin-top: 1rem; }
  .claim { font-size: 1.2rem; }
  .gauge { grid-template-columns: 1fr 3.4rem; margin: .6rem 0; }
  .gauge div:first-child { grid-column: 1 / -1; }
  th, td { padding-left: .6rem; font-size: .85rem; }
  td small { display: block; min-width: 0; }
  td .meter, td .meter:has(small), .pair .meter:has(small) { grid-template-columns: 1fr; }
  td:has(.meter), .pair td:has(.meter) { width: 24%; }
  .bar { order: 1; height: .3rem; }
}
"""
