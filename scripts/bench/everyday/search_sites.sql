SELECT DISTINCT site, country FROM bids WHERE site ~ '.*(ab|cd)[a-k].*' AND dsp_id != 'DSP-1'
